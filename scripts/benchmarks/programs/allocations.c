// Does little but allocate: replaces random blocks of 16 to 527 bytes in a table. The argument is millions of
// them.
#include <stdlib.h>

enum { SLOTS = 1 << 14 };
static char* table[SLOTS];

__attribute__((noinline)) static void replace(unsigned random) {
  char** slot = &table[random % SLOTS];
  free(*slot);
  *slot = malloc(16 + (random >> 20) % 512);
  **slot = 1;
}

int main(int argc, char** argv) {
  unsigned long state = 1;
  for (long left = (argc > 1 ? atol(argv[1]) : 1) * 1000000; left > 0; --left) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    replace((unsigned)(state >> 32));
  }
  return 0;
}
