// What the timeline draws: rows of the profile, sorted by what ran and summed in columns of time.

import {INLINED} from './data.js';
import {HIDDEN} from './shape.js';
import {ALL_TIME, forEachRow, sumRows, wholeOf} from './weights.js';

/**
 * @typedef {import('./data.js').Series} Series
 * @typedef {import('./weights.js').Span} Span
 * @typedef {{tint: number, caption: string, fn: number}} KeyEntry
 */

/** The style sheet's colours, in the order that they are stacked. The last four are for waits. */
export const TINTS = [
  'match',
  'hot1',
  'hot2',
  'hot3',
  'hot4',
  'hot5',
  'code',
  'kernel',
  'faint',
  'match-wait',
  'blocked',
  'preempted',
  'idle',
];
const [MATCH, FIRST_HOT, CODE, KERNEL, FAINT, MATCHED_WAIT, BLOCKED, PREEMPTED, IDLE] = [
  0, 1, 6, 7, 8, 9, 10, 11, 12,
];
export const FIRST_WAIT_TINT = MATCHED_WAIT;
/** A lighter function would take a colour and a place in the key, and hardly show. */
const LEAST_HOT_SHARE = 0.005;

/** A thread that is held up stands out from one that waits for work. @param {{kind: string, wantsLock: boolean} | undefined} wait */
function waitTint(wait) {
  if (wait?.kind === 'preempted') return PREEMPTED;
  return wait?.kind === 'disk' || (wait?.kind === 'lock' && wait.wantsLock) ? BLOCKED : IDLE;
}

/** A tint for each slot. The hottest functions have one each, so that a change of work shows as a change of colour. @param {import('./model.js').Model} model */
function tintsByFunction({shape, series, data, run}) {
  const {weights} = sumRows(series, {span: ALL_TIME, threads: null, slots: null}, shape.tree.slots);
  const {tree} = shape;
  // An inlined helper says less about the work than the function that it is part of.
  const hosts = tree.nodeOfSlot.map((leaf) => {
    let node = shape.shown[leaf];
    while (node > 0 && shape.siteOf(node).flags & INLINED) node = shape.shown[tree.parent[node]];
    return node > 0 ? tree.site[node] : HIDDEN;
  });
  const self = new Float64Array(data.functions.length);
  for (let slot = 0; slot < hosts.length; slot++) {
    if (hosts[slot] !== HIDDEN) self[data.sites[hosts[slot]].fn] += weights[slot + 1] - weights[slot];
  }
  const tintOf = (/** @type {import('./data.js').Site} */ {category, isWait}) => {
    if (isWait) return IDLE;
    return category === 'kernel' ? KERNEL : category === 'unsampled' ? FAINT : CODE;
  };
  const running = data.functions.reduce(
    (sum, site) => sum - (site.isWait ? self[site.fn] : 0),
    wholeOf(weights),
  );
  const hot = data.functions
    .filter((site) => self[site.fn] > running * LEAST_HOT_SHARE && tintOf(site) === CODE)
    .sort((a, b) => self[b.fn] - self[a.fn])
    .slice(0, CODE - FIRST_HOT);
  const bySite = Uint8Array.from(data.sites, (site) => {
    const rank = hot.findIndex(({fn}) => fn === site.fn);
    return rank < 0 ? tintOf(site) : FIRST_HOT + rank;
  });
  const tints = new Uint8Array(shape.tree.slots);
  const isUsed = new Uint8Array(TINTS.length);
  for (let slot = 0; slot < tints.length; slot++) {
    tints[slot] = hosts[slot] === HIDDEN ? CODE : bySite[hosts[slot]];
    if (tints[slot] === IDLE) tints[slot] = waitTint(run.waitPlaces.get(slot));
    if (weights[slot + 1] > weights[slot]) isUsed[tints[slot]] = 1;
  }
  /** @type {[number, string][]} */
  const others = [
    [CODE, 'other code'],
    [KERNEL, 'kernel'],
    [FAINT, 'unsampled'],
    [BLOCKED, 'waiting for a lock or a disk'],
    [PREEMPTED, 'waiting for a CPU'],
    [IDLE, 'waiting'],
  ];
  /** @type {KeyEntry[]} */
  const key = [
    ...hot.map(({name, fn}, rank) => ({tint: FIRST_HOT + rank, caption: name, fn})),
    ...others.filter(([tint]) => isUsed[tint]).map(([tint, caption]) => ({tint, caption, fn: HIDDEN})),
  ];
  return {tints, key};
}

/** With a search or a filter, only what they pick out keeps a colour. @param {import('./model.js').Model} model */
export function slotTints(model) {
  const {shape, series, slots, found} = model;
  const plain = model.keep('plain tints', [shape, series], () => tintsByFunction(model));
  return model.keep('tints', [plain, slots, found], () => {
    if (!slots && !found) return plain;
    const matched = found && shape.slotsThrough(found.calls);
    const tints = plain.tints.map((tint, slot) => {
      const isWait = tint >= FIRST_WAIT_TINT;
      if ((slots && !slots[slot]) || (matched && !matched[slot])) return isWait ? IDLE : FAINT;
      return !matched ? tint : isWait ? MATCHED_WAIT : MATCH;
    });
    return {tints, key: found ? [{tint: MATCH, caption: 'matches the search', fn: HIDDEN}] : plain.key};
  });
}

/** Time that no sample covers is accounted for at its end. @param {import('./model.js').Model} model */
export function unsampledSlots(model) {
  const {shape, data} = model;
  return model.keep('unsampled', [shape], () => {
    const isUnsampled = data.functions.map(({category}) => category === 'unsampled');
    return new Uint8Array(shape.leaf.length).map((_, slot) =>
      Number(shape.leaf[slot] !== HIDDEN && isUnsampled[shape.leaf[slot]]),
    );
  });
}

/**
 * The weight in each column and tint. Time is spread over as long as it lasted, and given as a share of the column.
 * @param {import('./model.js').Model} model @param {Int32Array | null} rows Null for all. @param {number} columns
 */
export function binRows(model, rows, columns) {
  const {time, duration, weight, slot, isTime, length} = model.series;
  const {from, until} = model.span;
  const {tints} = slotTints(model);
  const endsAtItsTime = unsampledSlots(model);
  const perTime = columns / (until - from);
  const perWeight = isTime ? perTime : 1;
  const bins = new Float32Array(columns * TINTS.length);
  for (let index = 0, count = rows?.length ?? length; index < count; index++) {
    const row = rows ? rows[index] : index;
    const lasted = isTime ? duration[row] || weight[row] : 0;
    const left = (time[row] - from - (endsAtItsTime[slot[row]] ? lasted : 0)) * perTime;
    const right = left + lasted * perTime;
    if (right < 0 || left >= columns) continue;
    const tint = tints[slot[row]];
    const first = Math.floor(left);
    if (right <= first + 1) {
      if (first >= 0) bins[first * TINTS.length + tint] += weight[row] * perWeight;
      continue;
    }
    for (let column = Math.max(first, 0); column < Math.min(right, columns); column++) {
      bins[column * TINTS.length + tint] +=
        ((Math.min(right, column + 1) - Math.max(left, column)) * weight[row]) / lasted;
    }
  }
  return bins;
}

/** The most that any column holds in its first `tints`. @param {Float32Array} bins @param {number} tints */
export function peakOf(bins, tints) {
  let peak = 0;
  for (let at = 0; at < bins.length; at += TINTS.length) {
    let sum = 0;
    for (let tint = 0; tint < tints; tint++) sum += bins[at + tint];
    peak = Math.max(peak, sum);
  }
  return peak;
}

/** The bytes live at the end of each column. @param {Series} allocations @param {import('./weights.js').Choice} choice @param {Span} span @param {number} columns */
export function liveBytes(allocations, choice, {from, until}, columns) {
  const {time, duration, lastFreed} = allocations;
  const columnOf = (/** @type {number} */ moment) =>
    Math.min(Math.max(Math.floor(((moment - from) * columns) / (until - from)), 0), columns);
  const live = new Float64Array(columns + 1);
  forEachRow(allocations, {span: ALL_TIME, threads: choice.threads, slots: choice.slots}, (row, weight) => {
    const freed = time[row] + duration[row];
    live[columnOf(time[row])] += weight;
    live[duration[row] > 0 && freed === lastFreed ? columns : columnOf(freed)] -= weight;
  });
  for (let column = 1; column < columns; column++) live[column] += live[column - 1];
  return live.subarray(0, columns);
}
