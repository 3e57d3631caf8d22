// What a thread was doing at one moment, and who ended a wait.

import {durationText, weightText} from '../web/words.js';
import {momentText} from './axis.js';
import {firstPast} from './data.js';

/**
 * @typedef {import('./model.js').Model} Model
 * @typedef {import('./tracks.js').Track} Track
 */

const MOST_FRAMES_IN_TOOLTIP = 8;

/** The row that covers a time or is within `slack` of it, or -1. @param {Model} model @param {Track} track @param {number} moment @param {number} slack */
export function rowAt({series}, {rows}, moment, slack) {
  const {time, duration, weight, isTime} = series;
  const next = firstPast(rows.length, (index) => time[rows[index]] > moment);
  const last = rows[next - 1];
  if (next > 0 && time[last] + (isTime ? duration[last] || weight[last] : 0) + slack > moment) return last;
  return next < rows.length && time[rows[next]] - slack < moment ? rows[next] : -1;
}

/** @param {Model} model @param {number} row */
export function isWait({series}, row) {
  return row >= 0 && series.hasWaits && series.duration[row] > 0;
}

/** Innermost first. @param {Model} model @param {number} slot */
export function stackOf({shape}, slot) {
  return shape
    .pathOf(slot)
    .map((node) => shape.siteOf(node))
    .reverse();
}

/** @param {Model} model @param {number} row */
export function waitKindOf({run, series}, row) {
  return run.waitPlaces.get(series.slot[row])?.kind ?? 'other';
}

/** @param {Model} model @param {number} thread */
export function threadText({run}, thread) {
  const {name, tid} = run.threads[thread] ?? {name: '', tid: -1};
  return `${name || 'thread'}${tid < 0 ? '' : ` ${tid}`}`;
}

/** The thread that ended a wait, and its stack. Null if a timer or a device did, or it is not known. @param {Model} model @param {number} row */
export function wakerOf({run, series}, row) {
  if (run.waitPlaces.get(series.slot[row])?.kind === 'preempted') return null;
  const {time, woken, waker, slot} = run.wakeups;
  const end = series.time[row] + series.duration[row];
  for (let index = firstPast(time.length, (index) => time[index] >= end); time[index] === end; index++) {
    if (run.threads[woken[index]]?.tid === run.threads[series.thread[row]]?.tid)
      return {thread: waker[index], slot: slot[index]};
  }
  return null;
}

/** How an address names a wait: "tid,seconds". @param {Model} model @param {number} row */
export function waitText({run, series}, row) {
  return `${run.threads[series.thread[row]]?.tid},${(series.time[row] / 1e9).toFixed(9)}`;
}

/** The row of the wait that the address names, or -1. @param {Model} model */
export function chosenWait(model) {
  const {series, fields} = model;
  if (!fields.wait || !model.hasTimes) return -1;
  const start = Math.round(Number(fields.wait.split(',')[1]) * 1e9);
  // Rows are in order to the microsecond.
  for (
    let row = firstPast(series.length, (row) => series.time[row] > start - 1000);
    series.time[row] < start + 1000;
    row++
  ) {
    if (isWait(model, row) && waitText(model, row) === fields.wait) return row;
  }
  return -1;
}

/** The tooltip of a point on a track. @param {Model} model @param {Track} track @param {number} moment @param {number} slack */
export function describeMoment(model, track, moment, slack) {
  const {series} = model;
  const row = rowAt(model, track, moment, slack);
  const lines = [];
  const {started, ended} = track.process;
  if (track.isProcess && ended > 0) {
    lines.push(
      `ran for ${durationText(ended - started)}, from ${momentText(started, 1e6)} to ${momentText(ended, 1e6)}`,
    );
  }
  if (row >= 0 && (track.isThread || !isWait(model, row))) {
    const stack = stackOf(model, series.slot[row]).filter(
      (site) => !site.isWait && (site.category !== 'kernel' || !isWait(model, row)),
    );
    if (isWait(model, row))
      lines.push(
        `waited ${durationText(series.duration[row])} (${waitKindOf(model, row)}); click to see more`,
      );
    else if (!series.isTime) lines.push(weightText(series, series.weight[row]));
    lines.push(
      ...stack
        .slice(0, MOST_FRAMES_IN_TOOLTIP)
        .map(({name}, depth) => `${depth > 0 ? 'from' : 'in'} ${name.slice(0, 90)}`),
    );
  }
  return {title: `${track.name} ${track.id} at ${momentText(moment, slack)}`, lines};
}

/** The innermost frame outside the kernel and the libraries, as `report --waits` has it. @param {Model} model @param {number} slot */
export function placeOfWait({run, data}, slot) {
  const place = run.waitPlaces.get(slot)?.place ?? -1;
  return place < 0 ? null : data.sites[place];
}
