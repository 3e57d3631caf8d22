// Lays one thread's stacks along the time axis.

import {unsampledSlots} from './activity.js';
import {firstPast} from './data.js';
import {Boxes, membersOf, toCallees} from './graph.js';
import {rowsNear} from './tracks.js';
import {weightIn} from './weights.js';

/**
 * @typedef {import('./model.js').Model} Model
 * @typedef {import('./tracks.js').Track} Track
 * @typedef {import('./weights.js').Span} Span
 * @typedef {Span & {slot: number}} Stretch
 */

/** A sample reaches to the next one, unless that is over so many periods away. */
const MOST_PERIODS_BRIDGED = 2.5;
const PROBES_IN_A_COLUMN = 9;

/** The time that each row takes up, by its index in `rows`. Null if it is out of the span, filtered out, or has no known time. @param {Model} model @param {Track} track @param {Int32Array} rows @param {Span} span */
function stretchFinder(model, track, rows, span) {
  const {series, slots} = model;
  const isUnsampled = unsampledSlots(model);
  const {time, duration, weight, slot, isTime} = series;
  const usualGap =
    (time[track.rows[track.rows.length - 1]] - time[track.rows[0]]) / track.rows.length ||
    span.until - span.from;
  return (/** @type {number} */ index) => {
    const row = rows[index];
    const period = isTime ? duration[row] || weight[row] : usualGap;
    const gap = index + 1 < rows.length ? time[rows[index + 1]] - time[row] : Infinity;
    const lasted = gap <= period * (isTime && duration[row] > 0 ? 1 : MOST_PERIODS_BRIDGED) ? gap : period;
    const [from, until] = [Math.max(time[row], span.from), Math.min(time[row] + lasted, span.until)];
    return until > from && !isUnsampled[slot[row]] && (!slots || slots[slot[row]])
      ? {from, until, slot: slot[row]}
      : null;
  };
}

/**
 * Each row, or where they are too many to see, the typical stack of each column. That is the median in tree order,
 * which has every frame that most of the column's stacks share.
 * @param {Model} model @param {Track} track @param {Span} span @param {number} columns
 */
function findStretches(model, track, span, columns) {
  const {time} = model.series;
  const rows = rowsNear(track, model.series, span);
  const stretchAt = stretchFinder(model, track, rows, span);
  const inSpan = rows.length - firstPast(rows.length, (index) => time[rows[index]] >= span.from);
  /** @type {Stretch[]} */
  const stretches = [];
  if (inSpan <= 2 * columns) {
    for (let index = Math.max(rows.length - inSpan - 1, 0); index < rows.length; index++) {
      const stretch = stretchAt(index);
      if (stretch) stretches.push(stretch);
    }
    return {stretches, isExact: true};
  }
  const edge = (/** @type {number} */ column) => span.from + ((span.until - span.from) * column) / columns;
  for (let column = 0, index = 0; column < columns; column++) {
    const probed = [];
    for (let probe = 0.5; probe < PROBES_IN_A_COLUMN; probe++) {
      const moment = edge(column + probe / PROBES_IN_A_COLUMN);
      while (index + 1 < rows.length && time[rows[index + 1]] <= moment) index++;
      const stretch = stretchAt(index);
      if (stretch && stretch.from <= moment && moment < stretch.until) probed.push(stretch.slot);
    }
    const slot = probed.sort((a, b) => a - b)[probed.length >> 1];
    if (probed.length > 0) stretches.push({from: edge(column), until: edge(column + 1), slot});
  }
  return {stretches, isExact: false};
}

/**
 * A box stays open while stretches follow each other with the same functions up to it. Its start and width are times.
 * @param {Model} model @param {Track} track @param {Span} span @param {number} columns @param {import('./data.js').Site} root
 */
export function growChart(model, track, span, columns, root) {
  const {shape} = model;
  const {stretches, isExact} = findStretches(model, track, span, columns);
  const boxes = new Boxes();
  const open = [boxes.add(root, 0, span.from, span.until - span.from)];
  // A thread that wakes has no sample for a while, and is still in its callers.
  const bridge = MOST_PERIODS_BRIDGED * model.series.usualPeriod;
  let reached = -Infinity;
  for (const {from, until, slot} of stretches) {
    const path = shape.pathOf(slot);
    let kept = 0;
    while (
      from - reached <= bridge &&
      kept + 1 < open.length &&
      boxes.labels[open[kept + 1]].fn === shape.fn[path[kept]]
    )
      kept++;
    open.length = kept + 1;
    for (const node of path.slice(kept))
      open.push(boxes.add(shape.siteOf(node), open[open.length - 1], from, 0));
    for (const box of open.slice(1)) boxes.self[box] = boxes.width[box] = until - boxes.start[box];
    reached = until;
  }
  // Nothing is left out for being narrow, so no part of a box is drawn as hidden callees.
  return {boxes: boxes.finish(), isExact};
}

/** The weight of the thread's rows, in a span, whose stacks start with these functions. @param {Model} model @param {Track} track @param {Span} span @param {number[]} path */
export function weightAlong(model, track, span, path) {
  const {shape, series, slots} = model;
  const everySlot = model.keep('every slot', [], () =>
    Float64Array.from({length: shape.tree.slots + 1}, (_, slot) => slot),
  );
  let nodes = [0];
  for (const fn of path) {
    nodes = [...toCallees(shape, everySlot, membersOf(shape, nodes))].filter(
      (node, index) => index % 3 === 0 && shape.fn[node] === fn,
    );
  }
  const isOnPath = shape.slotsThrough(nodes);
  let weight = 0;
  for (const row of rowsNear(track, series, span)) {
    if (isOnPath[series.slot[row]] && (!slots || slots[series.slot[row]]))
      weight += weightIn(series, row, span);
  }
  return weight;
}
