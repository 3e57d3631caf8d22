// Adds up the rows of a selection, for any stack or function.

import {firstPast} from './data.js';
import {HIDDEN} from './shape.js';

/**
 * @typedef {import('./data.js').Series} Series
 * @typedef {import('./shape.js').Shape} Shape
 * @typedef {{from: number, until: number}} Span `until` is not included.
 *
 * @typedef {object} Choice Which rows count.
 * @property {Span} span
 * @property {Uint8Array | null} threads 1 for each that counts; null for all.
 * @property {Uint8Array | null} slots The same for stacks.
 * @property {number} [liveAt] Only the allocations that were not freed before this time.
 *
 * @typedef {Float64Array} Sums Entry `i` is the weight of all slots before `i`, so any subtree's is one subtraction.
 */

/** @type {Span} */
export const ALL_TIME = {from: 0, until: Infinity};

/**
 * The part of a row's weight in a span. A wait is spread over its interval, and rounded as `--time` rounds it.
 * @param {Series} series @param {number} row @param {Span} span
 */
export function weightIn({time, duration, weight, hasWaits}, row, {from, until}) {
  const start = time[row];
  const length = hasWaits ? duration[row] : 0;
  if (start >= until || start + Math.max(length, 1) <= from) return 0;
  if (length === 0 || (start >= from && start + length <= until)) return weight[row];
  const before = (/** @type {number} */ moment) =>
    (BigInt(weight[row]) * BigInt(Math.round(moment - start))) / BigInt(length);
  return Number(before(Math.min(start + length, until)) - before(Math.max(start, from)));
}

/** A row's weight in a selection, whatever its thread and stack. @param {Series} series @param {number} row @param {Choice} choice */
function chosenWeight(series, row, {span, liveAt}) {
  const life = series.duration[row];
  if (liveAt !== undefined && (life === 0 || series.time[row] + life < liveAt)) return 0;
  return weightIn(series, row, span);
}

/** Calls `visit` with each row that counts. @param {Series} series @param {Choice} choice @param {(row: number, weight: number) => void} visit */
export function forEachRow(series, choice, visit) {
  const {length, time, thread, slot, hasWaits} = series;
  const {span, threads, slots} = choice;
  const isPlain = !hasWaits && choice.liveAt === undefined;
  const last = firstPast(length, (row) => time[row] >= span.until);
  // A wait may reach into the span from any time before it.
  for (let row = hasWaits ? 0 : firstPast(length, (row) => time[row] >= span.from); row < last; row++) {
    if ((threads && !threads[thread[row]]) || (slots && !slots[slot[row]])) continue;
    const weight = isPlain ? series.weight[row] : chosenWeight(series, row, choice);
    if (weight > 0) visit(row, weight);
  }
}

/** The rows in the order of their slots. Summing them then reads memory in order, which is several times as fast. @param {Series} series @param {number} slotCount */
function sortBySlot({length, slot, time, weight, count}, slotCount) {
  const ends = new Int32Array(slotCount + 1);
  for (let index = 0; index < length; index++) ends[slot[index] + 1]++;
  for (let index = 1; index < slotCount; index++) ends[index] += ends[index - 1];
  const row = new Int32Array(length);
  for (let index = 0; index < length; index++) row[ends[slot[index]]++] = index;
  const sorted = {
    ends,
    row,
    time: new Float64Array(length),
    weight: new Float64Array(length),
    count: new Uint32Array(length),
  };
  for (let index = 0; index < length; index++) {
    sorted.time[index] = time[row[index]];
    sorted.weight[index] = weight[row[index]];
    sorted.count[index] = count[row[index]];
  }
  return sorted;
}

/** @type {Map<Series, ReturnType<typeof sortBySlot>>} */
const sortedRows = new Map();

/** The weights and the sample counts. @param {Series} series @param {Choice} choice @param {number} slotCount */
export function sumRows(series, choice, slotCount) {
  const sorted = sortedRows.get(series) ?? sortBySlot(series, slotCount);
  sortedRows.set(series, sorted);
  const {ends, row, time, weight, count} = sorted;
  const {
    span: {from, until},
    threads,
    slots,
  } = choice;
  const isPlain = !series.hasWaits && choice.liveAt === undefined;
  const [weights, counts] = [new Float64Array(slotCount + 1), new Float64Array(slotCount + 1)];
  for (let slot = 0, index = 0, weightSum = 0, countSum = 0; slot < slotCount; index = ends[slot++]) {
    for (const end = slots && !slots[slot] ? 0 : ends[slot]; index < end; index++) {
      if (threads && !threads[series.thread[row[index]]]) continue;
      const part = !isPlain
        ? chosenWeight(series, row[index], choice)
        : time[index] >= from && time[index] < until
          ? weight[index]
          : 0;
      weightSum += part;
      if (part > 0) countSum += count[index];
    }
    weights[slot + 1] = weightSum;
    counts[slot + 1] = countSum;
  }
  return {weights, counts};
}

/** @param {Sums} sums */
export function wholeOf(sums) {
  return sums[sums.length - 1];
}

/** @param {import('./data.js').Tree} tree @param {Sums} sums @param {number[]} nodes None is among another's callers. */
export function weightUnder({slotAt, end}, sums, nodes) {
  let weight = 0;
  for (const node of nodes) weight += sums[slotAt[end[node]]] - sums[slotAt[node]];
  return weight;
}

/** By function. @param {Shape} shape @param {Sums} sums */
export function selfWeights({leaf, functionCount}, sums) {
  const self = new Float64Array(functionCount);
  for (let slot = 0; slot < leaf.length; slot++) {
    if (leaf[slot] !== HIDDEN) self[leaf[slot]] += sums[slot + 1] - sums[slot];
  }
  return self;
}

/** By function. @param {Shape} shape @param {Uint8Array} isOutermost @param {Sums} sums */
export function totalWeights({fn, tree, functionCount}, isOutermost, sums) {
  const {size, end, slotAt} = tree;
  const total = new Float64Array(functionCount);
  for (let node = 1; node < size;) {
    const weight = sums[slotAt[end[node]]] - sums[slotAt[node]];
    if (isOutermost[node]) total[fn[node]] += weight;
    node = weight > 0 ? node + 1 : end[node];
  }
  return total;
}
