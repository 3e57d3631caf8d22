// The parts of the timeline that sum up all threads: its axis, live bytes, the CPUs in use and the key to its colours.

import {button, html} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {legendEntry} from '../web/palette.js';
import {countText, shareText, weightText} from '../web/words.js';
import {TINTS, slotTints} from './activity.js';
import {axisTicks} from './axis.js';
import {Painter, serialOf} from './timeline_paint.js';

const SUMMARY_PIXELS = 44;
/** @type {Record<string, string>} By the kind of event. With `--event` there may be only the second. */
const MEMORY_TITLES = {allocated: 'Live bytes', live: 'Bytes never freed'};

/** A line of the timeline above the threads. @param {string} id */
function summaryLine(id) {
  const [label, canvas] = [html('div', {class: 'summary'}), html('canvas')];
  return {
    label,
    canvas,
    element: html('div', {id, class: 'sheet'}, label, html('div', {class: 'plot'}, canvas)),
  };
}

export class Summary {
  axis = html('div', {class: 'axis'});
  overview = summaryLine('overview');
  memory = summaryLine('memory');
  key = html('div', {class: 'legend', id: 'timeline-key'});
  /** @type {Float64Array} The bytes live in each column. */
  live = new Float64Array();

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
  }

  update() {
    const {model} = this;
    const {span, series, shape, slots, found, threads, theme, tracks} = model;
    const allocations = model.run.series.find(
      ({kind, length}) => length > 0 && Object.hasOwn(MEMORY_TITLES, kind),
    );
    this.memory.element.hidden = !allocations;
    this.overview.element.hidden = tracks.length < 2;
    const width = this.axis.clientWidth;
    model.keep('painted summary', [span, width, series, shape, slots, found, theme], () => {
      this.axis.replaceChildren(...axisTicks(span, width));
      this.showKey();
      if (tracks.length < 2) return;
      const full = new Painter(this.overview.canvas, width, SUMMARY_PIXELS, model).overview();
      const scale = series.isTime
        ? `, up to ${countText(full, series.kind === 'wait' ? 'wait' : 'CPU')}`
        : '';
      const count = countText(tracks.filter(({isThread}) => isThread).length, 'thread');
      this.overview.label.replaceChildren(html('b', {}, 'All threads'), html('span', {}, count + scale));
    });
    model.keep('painted memory', [span, width, allocations, slots, threads, theme], () => {
      if (!allocations) return;
      this.live = new Painter(this.memory.canvas, width, SUMMARY_PIXELS, model).memory(allocations);
      this.memory.label.replaceChildren(
        html('b', {}, MEMORY_TITLES[allocations.kind]),
        html('span', {}, `up to ${weightText(allocations, Math.max(...this.live))}`),
      );
    });
  }

  showKey() {
    const {model} = this;
    const entries = slotTints(model).key.map(({tint, caption, fn}) => {
      const entry = legendEntry(`var(--${TINTS[tint]})`, fn < 0 ? caption : fittedName(caption, 26));
      if (fn < 0) return entry;
      const choose = button('', {class: 'quiet', title: caption}, () => model.set(model.choosing(fn)));
      choose.append(entry);
      return choose;
    });
    const serial = serialOf(model).reduce((sum, {from, until}) => sum + until - from, 0);
    const share = shareText(serial, model.extent.until - model.extent.from);
    if (serial > 0) entries.push(legendEntry('var(--serial)', `one process at a time: ${share}`));
    this.key.replaceChildren(...entries);
  }
}
