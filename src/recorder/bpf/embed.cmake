# A script that writes OBJECT.h, which embeds the compiled BPF program OBJECT as scorch_bpf_NAME. The header has the
# object's checksum, because a compiler cache does not look at what .incbin reads.
file(SHA256 ${OBJECT} checksum)
file(CONFIGURE OUTPUT ${OBJECT}.h @ONLY CONTENT [[
asm(".pushsection .rodata /* @checksum@ */\n"
    ".balign 8\n"
    "scorch_bpf_@NAME@: .incbin \"@OBJECT@\"\n"
    "scorch_bpf_@NAME@_end:\n"
    ".popsection");
extern "C" const char scorch_bpf_@NAME@, scorch_bpf_@NAME@_end;
]])
