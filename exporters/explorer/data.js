// Unpacks the profiles that explorer.cpp wrote into this page. Times are in nanoseconds.

import {inflate} from '../web/columns.js';
import {paint} from '../web/palette.js';

/**
 * @typedef {import('../web/columns.js').ColumnReader} Reader
 *
 * @typedef {object} ThreadRow A thread under one name. Ids are -1, and times 0, when not known.
 * @property {number} pid
 * @property {number} tid
 * @property {number} parent
 * @property {string} name
 * @property {string} process
 * @property {string} command
 * @property {number} started
 * @property {number} ended
 *
 * @typedef {object} EventInfo
 * @property {string} name
 * @property {string} title
 * @property {'other' | 'cpu' | 'wall' | 'wait' | 'allocated' | 'allocations' | 'live' | 'peak'} kind
 * @property {string} unit
 * @property {number} scale
 * @property {number} period
 * @property {number} unfiltered Its weight before the command line's filters.
 * @property {string} quality
 *
 * @typedef {object} RunInfo
 * @property {string} name
 * @property {string} command
 * @property {string} host
 * @property {string} kernel
 * @property {boolean} timed
 * @property {number} startedMs
 * @property {number[]} laterRuns In a merged profile, when each run after the first starts.
 * @property {string[]} labels
 * @property {string} totals
 * @property {string[]} notes
 * @property {string} remedies
 * @property {number} recordedRows
 * @property {number} keptRows
 * @property {number} event
 * @property {EventInfo[]} events
 * @property {(ThreadRow | null)[]} threads
 * @property {{notes: string[], excerpts: {file: string, first: number, lines: string[]}[]}} [source]
 *
 * @typedef {import('../web/palette.js').Palette & {title: string, normalized: boolean,
 *   start: Record<string, string>, waitKinds: string[], runs: RunInfo[]}} PageSettings
 *
 * @typedef {import('../web/layout.js').Label & {fn: number, flags: number, isWait: boolean}} Site A line of a function.
 * @typedef {ReturnType<typeof readTree>} Tree
 * @typedef {EventInfo & ReturnType<typeof readRows>} Series An event and its rows, in time order.
 * @typedef {Awaited<ReturnType<typeof loadData>>} Data
 * @typedef {Data['runs'][number]} Run
 */

/** A site's flags. */
export const [INLINED, RUNTIME, SCRIPT, UNNAMED] = [1, 2, 4, 8];

/** Functions are numbered in name order, and each is known by its first site. @param {Reader} reader @param {PageSettings} settings */
function readSites(reader, settings) {
  const count = reader.number();
  const texts = reader.firstUses(3 * count);
  const [opensFunction, lines, colours, flags] = Array.from({length: 4}, () => reader.runs(count));
  const strings = reader.lines();
  /** @type {Site[][]} */
  const [sites, functions] = [[], []];
  for (let index = 0; index < count; index++) {
    const {colour, category} = paint(settings, colours[index]);
    sites.push({
      fn: functions.length - 1 + opensFunction[index],
      name: strings[texts[3 * index]],
      module: strings[texts[3 * index + 1]],
      file: strings[texts[3 * index + 2]],
      line: lines[index],
      colour,
      category,
      flags: flags[index],
      isWait: category === 'waiting',
    });
    if (opensFunction[index]) functions.push(sites[index]);
  }
  return {sites, functions};
}

/**
 * Every stack, as a tree of sites in preorder: the descendants of node `i` end at `end[i]`. The stacks that rows
 * have are numbered in that order, as slots, so those through a node are `slotAt[i]` up to `slotAt[end[i]]`.
 * @param {Reader} reader
 */
function readTree(reader) {
  const [size, slots] = [reader.number(), reader.number()];
  const parent = new Int32Array(size);
  const end = new Int32Array(size).fill(size);
  const slotAt = new Int32Array(size + 1);
  const nodeOfSlot = new Int32Array(slots);
  for (let node = 0, slot = 0; node < size; node++) {
    const shape = reader.number();
    let above = Math.max(node - 1, 0);
    for (let rise = shape >> 1; rise > 0; rise--, above = parent[above]) end[above] = node;
    parent[node] = above;
    if (shape & 1) nodeOfSlot[slot++] = node;
    slotAt[node + 1] = slot;
  }
  return {size, slots, parent, end, slotAt, nodeOfSlot, site: reader.fill(new Int32Array(size))};
}

/** @param {Float64Array} steps @param {number} unit */
function addUp(steps, unit) {
  for (let index = 0, sum = 0; index < steps.length; index++) steps[index] = (sum += steps[index]) * unit;
  return steps;
}

/** A duration is that of a wait if the unit is time, and else the life of an allocation. @param {Reader} reader @param {EventInfo} event */
function readRows(reader, event) {
  const length = reader.number();
  const time = addUp(reader.fill(new Float64Array(length)), 1000);
  const [thread, slot] = [reader.fill(new Int32Array(length)), reader.fill(new Int32Array(length))];
  const [count, duration] = [reader.fill(new Uint32Array(length)), reader.fill(new Float64Array(length))];
  const isTime = event.unit === 'nanoseconds';
  let hasWaits = false;
  let [end, lastFreed] = [0, 0];
  for (let row = 0; row < length; row++) {
    if (duration[row] > 0) time[row] += reader.number();
    hasWaits ||= isTime && duration[row] > 0;
    end = Math.max(end, time[row] + (isTime ? duration[row] : 0));
    lastFreed = Math.max(lastFreed, time[row] + duration[row]);
  }
  const weight = reader.fill(new Float64Array(length));
  for (let row = 0, last = 0; row < length; row++) {
    const change = weight[row] % 2 ? -(weight[row] + 1) / 2 : weight[row] / 2;
    weight[row] = isTime && duration[row] > 0 ? duration[row] + change : (last += change);
  }
  const sampled = count.findIndex((samples) => samples > 0);
  const usualPeriod = isTime && sampled >= 0 ? weight[sampled] / count[sampled] : 0;
  return {length, usualPeriod, time, thread, slot, count, duration, weight, isTime, hasWaits, end, lastFreed};
}

/** @param {Reader} reader */
function readWakeups(reader) {
  const length = reader.number();
  const time = addUp(reader.fill(new Float64Array(length)), 1);
  const [woken, waker, slot] = Array.from({length: 3}, () => reader.fill(new Int32Array(length)));
  return {time, woken, waker, slot};
}

/** By slot. The place is a site's number, or -1. @param {Reader} reader @param {PageSettings} settings */
function readWaitPlaces(reader, {waitKinds}) {
  /** @type {Map<number, {kind: string, wantsLock: boolean, place: number}>} */
  const places = new Map();
  for (let left = reader.number(); left > 0; left--) {
    places.set(reader.number(), {
      kind: waitKinds[reader.number()],
      wantsLock: reader.number() > 0,
      place: reader.number() - 1,
    });
  }
  return places;
}

export async function loadData() {
  const unpack = (/** @type {string} */ part) => inflate(document.getElementById(`packed-${part}`));
  const [tree, rows, sites, text] = await Promise.all(['tree', 'rows', 'sites', 'settings'].map(unpack));
  /** @type {PageSettings} */
  const settings = JSON.parse(text.lines()[0]);
  const runs = settings.runs.map((run) => ({
    ...run,
    series: run.events.map((event) => ({...event, ...readRows(rows, event)})),
    wakeups: readWakeups(rows),
    waitPlaces: readWaitPlaces(rows, settings),
  }));
  return {settings, runs, tree: readTree(tree), ...readSites(sites, settings)};
}

/** The first of `length` indexes for which `isPast` holds, which it must for all after it. @param {number} length @param {(index: number) => boolean} isPast */
export function firstPast(length, isPast) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
