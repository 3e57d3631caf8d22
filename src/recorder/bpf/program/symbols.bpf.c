// Has the kernel name one of its own addresses. The recorder runs it by hand.

#include <linux/bpf.h>
// This needs the types above.
#include <bpf/bpf_helpers.h>

#include "../messages.h"

char licence[] SEC("license") = "Dual MIT/GPL";

SEC("syscall")
int name_address(struct SymbolQuery* query) {
  static const char kWithOffsetAndSize[] = "%pS";
  __u64 address = query->address;
  __u64 words[sizeof query->text / sizeof(__u64)] = {};
  bpf_snprintf((char*)words, sizeof words, kWithOffsetAndSize, &address, sizeof address);
  __builtin_memcpy(query->text, words, sizeof words);
  return 0;
}
