// Two profiles in one unit, and the noise of their differences. The rules are those of src/analysis/comparison.cpp.

import {firstPast} from './data.js';
import {HIDDEN} from './shape.js';
import {ALL_TIME, forEachRow, sumRows, wholeOf} from './weights.js';

/** @typedef {{before: number, after: number, noise: number}} Change */

const [TOTAL_DEVIATIONS, PART_DEVIATIONS, RUN_LENGTH_NOISE] = [2, 3, 0.05];

/** @param {Change} change */
export const isWithinNoise = ({before, after, noise}) => Math.abs(after - before) <= noise;

/** @param {number[]} values */
const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);

/** How far apart two sums of runs could be, going by how runs differ within a side. @param {number[]} before @param {number[]} after */
function spreadNoise(before, after) {
  const degrees = before.length + after.length - 2;
  if (degrees === 0) return 0;
  const squares = (/** @type {number[]} */ runs) => {
    const sum = sumOf(runs);
    return sumOf(runs.map((run) => (run * runs.length - sum) ** 2));
  };
  const variance = (squares(before) + squares(after)) / degrees;
  const studentsT = [12.71, 4.3, 3.18, 2.78][degrees - 1] ?? 1.96 + 2.37 / degrees + 3.4 / degrees ** 2;
  return studentsT * Math.sqrt(variance / before.length + variance / after.length);
}

/** One profile of the two. */
class Side {
  scale = 1;
  /** @type {number[]} Of each merged run. */
  totals = [];
  /** @type {Map<number, number[]>} The same for each function's self weight. */
  selves = new Map();

  /** @param {import('./data.js').Run} run @param {import('./shape.js').Shape} shape @param {Uint8Array | null} slots */
  constructor(run, shape, slots) {
    const series = (this.series = run.series[run.event]);
    const choice = {span: ALL_TIME, threads: null, slots};
    this.sums = sumRows(series, choice, shape.tree.slots).weights;
    this.whole = wholeOf(this.sums);
    this.runs = run.laterRuns.length + 1;
    const isCounted = series.kind === 'other' && !['bytes', 'samples'].includes(series.unit);
    this.hasMeasuredTotal = (series.isTime || isCounted) && this.whole === series.unfiltered;
    this.totals = Array(this.runs).fill(0);
    let [squares, sampled] = [0, 0];
    forEachRow(series, choice, (row, weight) => {
      if (series.count[row] > 0) {
        squares += (weight * weight) / series.count[row];
        sampled += weight;
      }
      // The page has most times rounded down to the microsecond, so a row may seem to precede its run.
      const index =
        this.runs > 1
          ? firstPast(this.runs - 1, (later) => run.laterRuns[later] - 999 > series.time[row])
          : 0;
      this.totals[index] += weight;
      const fn = shape.leaf[series.slot[row]];
      if (this.runs === 1 || fn === HIDDEN) return;
      const self = this.selves.get(fn) ?? Array(this.runs).fill(0);
      self[index] += weight;
      this.selves.set(fn, self);
    });
    /** What one sample stands for. */
    this.sampleWeight =
      series.unit === 'samples' ? 1 / series.scale : sampled > 0 ? squares / sampled : series.period;
  }

  /** In the comparison's unit. @param {number[] | undefined} runs @param {boolean} asShares */
  scaled(runs, asShares) {
    const stretch = (/** @type {number} */ run) => (asShares ? this.whole / this.runs / this.totals[run] : 1);
    return this.totals.map((_, run) => (runs?.[run] ? runs[run] * this.scale * stretch(run) : 0));
  }
}

export class Comparison {
  /** @param {import('./data.js').Data} data @param {import('./shape.js').Shape} shape @param {Uint8Array | null} slots */
  constructor({runs, settings}, shape, slots) {
    const [before, after] = (this.sides = runs.map((run) => new Side(run, shape, slots)));
    this.normalized = settings.normalized;
    this.measure = {unit: before.series.unit, scale: 1};
    before.scale = before.series.scale;
    after.scale = this.normalized
      ? (before.scale * before.whole) / (after.whole || 1)
      : (after.series.scale * before.runs) / after.runs;
    const [first, second] = this.sides.map((side) => side.sampleWeight * side.scale);
    this.sampleWeights = [first || second, second || first];
    const totalsOf = (/** @type {Side} */ side) =>
      this.normalized
        ? side.totals.map(() => (side.whole * side.scale) / side.runs)
        : side.scaled(side.totals, false);
    this.totalSpread = spreadNoise(totalsOf(before), totalsOf(after));
  }

  /** @param {number} before @param {number} after */
  deviation(before, after) {
    return Math.sqrt(before * this.sampleWeights[1] + after * this.sampleWeights[0]);
  }

  /** @param {number[]} weights Before and after, each in its profile's own unit. @returns {Change} */
  change(weights) {
    let [before, after] = weights.map((weight, side) => weight * this.sides[side].scale);
    if (Math.abs(after - before) < before * 1e-14) after = before;
    const share = weights[0] === 0 ? 0 : weights[0] / this.sides[0].whole;
    return {
      before,
      after,
      noise: Math.max(PART_DEVIATIONS * this.deviation(before, after), share * this.totalSpread),
    };
  }

  /** @param {number} fn @param {number[]} weights @returns {Change} */
  selfChange(fn, weights) {
    const change = this.change(weights);
    const [before, after] = this.sides.map((side) => side.scaled(side.selves.get(fn), this.normalized));
    return {...change, noise: Math.max(change.noise, spreadNoise(before, after))};
  }

  /** @returns {Change} */
  total() {
    const {sides, totalSpread} = this;
    const {before, after} = this.change(sides.map((side) => side.whole));
    const sampling = TOTAL_DEVIATIONS * this.deviation(before, after);
    const rounding = sumOf(this.sampleWeights);
    if (!sides.every((side) => side.hasMeasuredTotal))
      return {before, after, noise: Math.max(sampling, totalSpread)};
    if (sides.some((side) => side.runs > 1)) return {before, after, noise: totalSpread + rounding};
    return {before, after, noise: Math.min(sampling, RUN_LENGTH_NOISE * before + rounding)};
  }

  /** Both sides' sums added, which is what a box's width shows. */
  bothSums() {
    const [before, after] = this.sides;
    return before.sums.map((sum, slot) => sum * before.scale + after.sums[slot] * after.scale);
  }
}

/** The name of a change's colour, and how deep it is from 0 to 1. @param {Change} change @returns {[string, number]} */
export function changeCategory(change) {
  const {before, after} = change;
  if (isWithinNoise(change)) return ['same, within noise', 0];
  const category = after > before ? (before === 0 ? 'new' : 'grew') : after === 0 ? 'vanished' : 'shrank';
  return [category, Math.sqrt(Math.abs(after - before) / Math.max(before, after))];
}
