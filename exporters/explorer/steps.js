// A build's steps on one line of the timeline: each process without children is a bar, in the first lane that is free.

import {html} from '../web/dom.js';
import {cutTo} from '../web/names.js';
import {countText} from '../web/words.js';
import {Painter} from './timeline_paint.js';

/** @typedef {import('./weights.js').Span & {track: import('./tracks.js').Track, lane: number}} Step */

const [LANE_PIXELS, LEAST_STEPS_PIXELS, MOST_STEPS_PIXELS] = [17, 36, 102];
const STEP_LETTER_PIXELS = 6.7;
const LEAST_STEPS = 3;

/** @param {import('./model.js').Model} model */
function findSteps({tracks, extent}) {
  const pids = new Set(tracks.map(({process}) => process.pid));
  const parents = new Set(tracks.map(({process}) => process.parent));
  const leaves = tracks.filter(
    ({isProcess, process}) => isProcess && pids.has(process.parent) && !parents.has(process.pid),
  );
  /** @type {number[]} */
  const busyUntil = [];
  if (leaves.filter(({process}) => process.ended > 0).length < LEAST_STEPS) return {steps: [], lanes: 0};
  const steps = leaves
    .sort((a, b) => a.process.started - b.process.started)
    .map((track) => {
      const [from, until] = [track.process.started, track.process.ended || extent.until];
      const free = busyUntil.findIndex((time) => time <= from);
      const lane = free < 0 ? busyUntil.length : free;
      busyUntil[lane] = until;
      return {track, from, until, lane};
    });
  return {steps, lanes: busyUntil.length};
}

export class StepsLine {
  label = html('div', {class: 'summary'});
  canvas = html('canvas');
  element = html('div', {id: 'steps', class: 'sheet'}, this.label, html('div', {class: 'plot'}, this.canvas));
  /** @type {Step[]} */
  steps = [];
  lanePixels = LANE_PIXELS;

  /** @param {import('./model.js').Model} model @param {number} width */
  update(model, width) {
    const {steps, lanes} = model.keep('steps', [model.tracks], () => findSteps(model));
    this.steps = steps;
    this.element.hidden = lanes === 0;
    if (lanes === 0) return;
    this.lanePixels = Math.min(LANE_PIXELS, MOST_STEPS_PIXELS / lanes);
    model.keep('painted steps', [steps, model.span, model.threads, width, model.theme], () => {
      this.label.replaceChildren(
        html('b', {}, 'Steps'),
        html('span', {}, `${countText(steps.length, 'process', 'processes')}, up to ${lanes} at once`),
      );
      this.paint(
        new Painter(this.canvas, width, Math.max(lanes * this.lanePixels + 2, LEAST_STEPS_PIXELS), model),
      );
    });
  }

  /** @param {Painter} painter */
  paint(painter) {
    const {context, model, width} = painter;
    const {span, threads} = model;
    const xOf = (/** @type {number} */ time) =>
      Math.min(Math.max(((time - span.from) * width) / (span.until - span.from), 0), width);
    context.font = `11px ${painter.style.getPropertyValue('--mono')}`;
    for (const {track, from, until, lane} of this.steps) {
      if (until < span.from || from > span.until) continue;
      const [left, top, across] = [xOf(from), 2 + lane * this.lanePixels, xOf(until) - xOf(from)];
      painter.use(threads?.[track.threads[0]] ? 'blocked' : 'bar');
      context.fillRect(left, top, Math.max(across - 1, 0.5), this.lanePixels * 0.93);
      const cells = Math.floor((across - 6) / STEP_LETTER_PIXELS);
      if (cells < 3 || this.lanePixels < 12) continue;
      painter.use('text');
      context.fillText(cutTo(track.name, cells), left + 3, top + this.lanePixels / 2 + 3);
    }
  }

  /** @param {number} clientY @param {number} moment */
  trackAt(clientY, moment) {
    const lane = Math.floor((clientY - this.canvas.getBoundingClientRect().top - 2) / this.lanePixels);
    return this.steps.find((step) => step.lane === lane && step.from <= moment && moment < step.until)?.track;
  }
}
