# A script that writes OBJECT.h, which embeds the compiled BPF program OBJECT as scorch_bpf_NAME. The header has the
# object's checksum, because a compiler cache does not look at what .incbin reads. The labels are global, since clang
# reaches them through the GOT on aarch64, where local ones all get the same address.
file(SHA256 ${OBJECT} checksum)
file(CONFIGURE OUTPUT ${OBJECT}.h @ONLY CONTENT [[
asm(".pushsection .rodata /* @checksum@ */\n"
    ".balign 8\n"
    ".globl scorch_bpf_@NAME@, scorch_bpf_@NAME@_end\n"
    "scorch_bpf_@NAME@: .incbin \"@OBJECT@\"\n"
    "scorch_bpf_@NAME@_end:\n"
    ".popsection");
extern "C" const char scorch_bpf_@NAME@, scorch_bpf_@NAME@_end;
]])
