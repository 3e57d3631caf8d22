// Orders a profile's threads for the timeline: by process, with each process under its parent.

import {firstPast} from './data.js';

/**
 * @typedef {import('./data.js').Series} Series
 * @typedef {import('./weights.js').Span} Span
 *
 * @typedef {object} Track One line of the timeline: a thread, or a process with all of its threads.
 * @property {string} key How an address names it: a tid, or "p" and a pid.
 * @property {string} name
 * @property {string} id To show.
 * @property {number} indent
 * @property {number[]} threads Rows of the profile's table of threads.
 * @property {Int32Array} rows Of the event, in time order.
 * @property {number} weight Without its waits.
 * @property {Process} process
 * @property {boolean} isProcess
 * @property {boolean} isThread A process with one thread is both.
 *
 * @typedef {object} Process
 * @property {number} pid
 * @property {number} parent
 * @property {string} name
 * @property {number} started
 * @property {number} ended 0 if it outlived the profile, or that is not known.
 * @property {Map<string, {name: string, tid: number, threads: number[]}>} members
 * @property {Process[]} children
 */

/** @param {import('./data.js').Run} run */
function findProcesses(run) {
  /** @type {Map<number, Process>} */
  const processes = new Map();
  for (const [index, thread] of run.threads.entries()) {
    if (!thread) continue;
    const {tid, parent, started, ended} = thread;
    const pid = thread.pid < 0 ? tid : thread.pid;
    /** @type {Process} */
    const process = processes.get(pid) ?? {
      pid,
      parent,
      name: '',
      started,
      ended,
      members: new Map(),
      children: [],
    };
    processes.set(pid, process);
    // Later rows come after an exec or a rename, and have the name that says most.
    process.name = thread.command || thread.process || (tid === pid ? thread.name : process.name);
    process.parent = parent < 0 ? process.parent : parent;
    process.started = Math.min(process.started, started);
    process.ended = ended;
    const key = tid < 0 ? `-${thread.name.replaceAll(',', '')}` : String(tid);
    process.members.set(key, {
      name: thread.name,
      tid,
      threads: [...(process.members.get(key)?.threads ?? []), index],
    });
  }
  return processes;
}

/** Parents first, and siblings by their start. @param {Map<number, Process>} processes */
function inTreeOrder(processes) {
  const latestFirst = [...processes.values()].sort((a, b) => b.started - a.started || b.pid - a.pid);
  for (const process of latestFirst) {
    if (process.parent >= 0 && process.parent !== process.pid)
      processes.get(process.parent)?.children.push(process);
  }
  const isRoot = (/** @type {Process} */ {parent}) => parent < 0 || !processes.has(parent);
  /** @type {Map<Process, number>} */
  const depths = new Map();
  // Reused pids can make a ring with no root, so every process gets a turn to be one.
  const pending = [...latestFirst, ...latestFirst.filter(isRoot)].map((process) => ({process, depth: 0}));
  for (let next; (next = pending.pop());) {
    if (depths.has(next.process)) continue;
    depths.set(next.process, next.depth);
    for (const process of next.process.children) pending.push({process, depth: next.depth + 1});
  }
  return depths;
}

/** Gives each track its rows. No two of them may share a thread. @param {Track[]} tracks @param {Series} series @param {number} threadCount */
function dealRows(tracks, {length, thread, weight, duration, hasWaits}, threadCount) {
  const trackOf = new Int32Array(threadCount).fill(-1);
  tracks.forEach((track, index) => track.threads.forEach((thread) => (trackOf[thread] = index)));
  const counts = new Int32Array(tracks.length);
  for (let row = 0; row < length; row++) if (trackOf[thread[row]] >= 0) counts[trackOf[thread[row]]]++;
  tracks.forEach((track, index) => (track.rows = new Int32Array(counts[index])));
  for (let row = length - 1; row >= 0; row--) {
    const index = trackOf[thread[row]];
    if (index < 0) continue;
    tracks[index].rows[--counts[index]] = row;
    if (!hasWaits || duration[row] === 0) tracks[index].weight += weight[row];
  }
}

/** @param {import('./data.js').Run} run @param {Series} series */
export function findTracks(run, series) {
  /** @type {Track[]} */
  const tracks = [];
  for (const [process, indent] of inTreeOrder(findProcesses(run))) {
    const members = [...process.members].sort(([, a], [, b]) => a.tid - b.tid);
    const blank = {process, rows: new Int32Array(), weight: 0};
    const isAlone = members.length === 1;
    if (!isAlone) {
      const threads = members.flatMap(([, member]) => member.threads);
      const id = process.pid < 0 ? '' : String(process.pid);
      tracks.push({
        ...blank,
        key: `p${process.pid}`,
        name: process.name || 'process',
        id,
        indent,
        threads,
        isProcess: true,
        isThread: false,
      });
    }
    for (const [key, {name, tid, threads}] of members) {
      const shown = (isAlone && (tid === process.pid || !name) ? process.name : name) || name || 'thread';
      const id = tid < 0 ? '' : String(tid);
      tracks.push({
        ...blank,
        key,
        name: shown,
        id,
        indent: indent + Number(!isAlone),
        threads,
        isProcess: isAlone,
        isThread: true,
      });
    }
  }
  for (const isThread of [true, false]) {
    dealRows(
      tracks.filter((track) => track.isThread === isThread),
      series,
      run.threads.length,
    );
  }
  const shown = tracks.filter(
    (track) => track.rows.length > 0 || (track.isProcess && track.process.ended > 0),
  );
  if (shown.some(({process}) => process !== shown[0].process)) return shown;
  // The line of the only process would repeat that of all threads.
  return shown.filter(({isThread}) => isThread).map((track) => ({...track, indent: 0}));
}

/** A thread's rows that may reach into a span. @param {Track} track @param {Series} series @param {Span} span */
export function rowsNear({rows}, {time, hasWaits}, {from, until}) {
  const first = hasWaits ? 0 : Math.max(firstPast(rows.length, (index) => time[rows[index]] >= from) - 1, 0);
  return rows.subarray(
    first,
    firstPast(rows.length, (index) => time[rows[index]] >= until),
  );
}

/**
 * When just one step of a tree of processes was under way, if at other times several were. A process that has a
 * live child is taken to be waiting for it.
 * @param {Track[]} tracks @param {Span} extent @returns {Span[]}
 */
export function serialSpans(tracks, extent) {
  const processes = new Map(tracks.map(({process}) => [process.pid, process]));
  const changes = [...processes.values()].flatMap((process) => [
    {process, time: Math.max(process.started, extent.from), step: 1},
    {process, time: Math.min(process.ended || Infinity, extent.until), step: -1},
  ]);
  /** @type {Map<number, number>} */
  const liveChildren = new Map();
  const live = new Set();
  const isStep = (/** @type {number} */ pid) => Number(live.has(pid) && !liveChildren.get(pid));
  /** @type {Span[]} */
  const spans = [];
  let [steps, most, last] = [0, 0, extent.from];
  for (const {process, time, step} of changes.sort((a, b) => a.time - b.time)) {
    if (steps === 1 && time > last) {
      const from = spans.at(-1)?.until === last ? (spans.pop()?.from ?? last) : last;
      spans.push({from, until: time});
    }
    if (time > last) most = Math.max(most, steps);
    last = time;
    steps -= isStep(process.pid) + isStep(process.parent);
    if (step > 0) live.add(process.pid);
    else live.delete(process.pid);
    liveChildren.set(process.parent, (liveChildren.get(process.parent) ?? 0) + step);
    steps += isStep(process.pid) + isStep(process.parent);
  }
  return most > 1 &&
    [...processes.values()].some((process) => process.ended > 0 && processes.has(process.parent))
    ? spans
    : [];
}
