// Does a fixed amount of work that allocates, sorts and calls, and prints the seconds that it took.
'use strict';

/** @param {number} seed */
function entries(seed) {
  return Array.from({ length: 2000 }, (_, i) => ({ key: `k${(seed * 31 + i * 17) % 997}`, amount: i }));
}

/** @param {number} depth @param {number} seed @returns {number} */
function total(depth, seed) {
  if (depth > 0) return total(depth - 1, seed) + 1;
  return entries(seed).sort((a, b) => (a.key < b.key ? -1 : 1)).reduce((sum, entry) => sum + entry.amount, 0);
}

const start = performance.now();
for (let seed = 0; seed < 1000; seed++) total(30, seed);
console.log((performance.now() - start) / 1000);
