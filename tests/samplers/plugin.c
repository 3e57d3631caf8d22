// Built twice, under names of one length, so that each library is loaded just where the other was.
__attribute__((noinline)) void FRUIT(long rounds) {
  for (long i = 0; i < rounds; ++i) __asm__ volatile("" ::: "memory");
}

void entry(long rounds) {
  FRUIT(rounds);
  __asm__ volatile("" ::: "memory");
}
