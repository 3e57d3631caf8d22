// The timeline: dragging selects times, and clicking selects threads.

import {button, html, onKey} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {legendEntry} from '../web/palette.js';
import {hideTooltip, showTooltip} from '../web/tooltip.js';
import {countText, shareText, weightText} from '../web/words.js';
import {TINTS, slotTints} from './activity.js';
import {axisTicks, momentText} from './axis.js';
import {spanText} from './fields.js';
import {chosenWait, describeMoment, isWait, rowAt, waitText} from './moments.js';
import {Painter, serialOf} from './timeline_paint.js';
import {TrackList} from './track_list.js';

const LEAST_DRAG_PIXELS = 4;
const SUMMARY_PIXELS = 44;
/** @type {Record<string, string>} By the kind of event. With `--event` there may be only the second. */
const MEMORY_TITLES = {allocated: 'Live bytes', live: 'Bytes never freed'};
const TIMELINE_HELP =
  'Timeline. Left and Right move the range, and with Shift resize it. Up, Down and Enter select threads.';

/** A line of the timeline above the threads. @param {string} id */
function summaryLine(id) {
  const [label, canvas] = [html('div', {class: 'summary'}), html('canvas')];
  return {
    label,
    canvas,
    element: html('div', {id, class: 'sheet'}, label, html('div', {class: 'plot'}, canvas)),
  };
}

export class Timeline {
  axis = html('div', {class: 'axis'});
  overview = summaryLine('overview');
  memory = summaryLine('memory');
  rangeMark = html('div', {id: 'range'});
  waitMark = html('div', {id: 'wait-mark'});
  pointerMark = html('div', {id: 'pointer-mark'});
  key = html('div', {class: 'legend', id: 'timeline-key'});
  /** @type {{x: number, anchor: number, isRange: boolean} | null} */
  drag = null;
  /** @type {Float64Array} The bytes live in each column. */
  live = new Float64Array();

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.list = new TrackList(model);
    this.order = button('', {id: 'order', class: 'quiet', title: 'Change the order of the threads'}, () =>
      model.set({order: model.fields.order ? '' : 'busiest'}, 'amend'),
    );
    const attributes = {
      id: 'lines',
      tabindex: '0',
      role: 'listbox',
      'aria-label': TIMELINE_HELP,
      'aria-activedescendant': 'track-cursor',
    };
    const marks = html('div', {id: 'marks'}, this.rangeMark, this.waitMark, this.pointerMark);
    const lines = html(
      'div',
      attributes,
      html('div', {class: 'sheet'}, html('div', {}, this.order), this.axis),
      this.memory.element,
      this.overview.element,
      this.list.scroller,
      marks,
    );
    this.element = html('section', {id: 'timeline'}, lines, this.key);

    lines.addEventListener('mousedown', (event) => this.press(event));
    addEventListener('mousemove', (event) => this.drag && this.dragTo(event));
    addEventListener('mouseup', (event) => this.drag && this.release(event));
    lines.addEventListener('mousemove', (event) => this.drag?.isRange || this.explain(event));
    lines.addEventListener('mouseleave', hideTooltip);
    this.list.scroller.addEventListener('scroll', hideTooltip);
    lines.addEventListener('wheel', (event) => this.turnWheel(event), {passive: false});
    lines.addEventListener('keydown', (event) => event.target !== this.order && this.type(event));
  }

  update() {
    const {model, list} = this;
    this.element.hidden = !model.hasTimes;
    if (!model.hasTimes) return;
    const {span, series, shape, slots, found, threads, theme, tracks} = model;
    const allocations = model.run.series.find(
      ({kind, length}) => length > 0 && Object.hasOwn(MEMORY_TITLES, kind),
    );
    this.memory.element.hidden = !allocations;
    this.overview.element.hidden = this.order.hidden = tracks.length < 2;
    this.order.textContent = model.fields.order ? 'Busiest first ▾' : 'By process ▾';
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
    list.update();
    const wait = chosenWait(model);
    this.place(this.rangeMark, model.range);
    this.place(
      this.waitMark,
      wait < 0 ? null : {from: series.time[wait], until: series.time[wait] + series.duration[wait]},
    );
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

  /** @param {HTMLElement} mark @param {import('./weights.js').Span | null} times */
  place(mark, times) {
    const {from, until} = this.model.span;
    mark.hidden = !times;
    if (!times) return;
    const [left, right] = [times.from, times.until].map((time) =>
      Math.min(Math.max((100 * (time - from)) / (until - from), -1), 101),
    );
    Object.assign(mark.style, {left: `${left}%`, width: `${right - left}%`});
  }

  /** The time at a point, and how long a pixel is. @param {MouseEvent} event */
  momentAt({clientX}) {
    const {from, until} = this.model.span;
    const {left, width} = this.axis.getBoundingClientRect();
    const share = (clientX - left) / width;
    return {
      share,
      moment: from + Math.min(Math.max(share, 0), 1) * (until - from),
      pixel: (until - from) / width,
    };
  }

  /** @param {MouseEvent} event */
  explain(event) {
    const {share, moment, pixel} = this.momentAt(event);
    const track = this.list.trackAt(event.clientY);
    this.pointerMark.style.left = `${100 * share}%`;
    if (share < 0 || share >= 1) return hideTooltip();
    if (track) {
      const {title, lines} = describeMoment(this.model, track, moment, 2 * pixel);
      return showTooltip(title, lines, event.clientX, event.clientY);
    }
    const bytes = weightText({unit: 'bytes', scale: 1}, this.live[Math.floor(share * this.live.length)]);
    const isMemory = event.target instanceof Node && this.memory.element.contains(event.target);
    showTooltip(momentText(moment, pixel), isMemory ? [`${bytes} live`] : [], event.clientX, event.clientY);
  }

  /** A drag that starts on an edge of the range moves that edge. @param {MouseEvent} event */
  press(event) {
    const {share, moment, pixel} = this.momentAt(event);
    if (event.button !== 0 || share > 1 || event.target === this.order) return;
    const {range} = this.model;
    const isAt = (/** @type {number} */ edge) => Math.abs(edge - moment) < LEAST_DRAG_PIXELS * pixel;
    const anchor = range && isAt(range.from) ? range.until : range && isAt(range.until) ? range.from : moment;
    this.drag = {x: event.clientX, anchor, isRange: false};
  }

  /** @param {MouseEvent} event @param {'passing' | 'step'} how */
  dragTo(event, how = 'passing') {
    const {drag} = this;
    const {share, moment, pixel} = this.momentAt(event);
    if (!drag || !(drag.isRange ||= share >= 0 && Math.abs(event.clientX - drag.x) >= LEAST_DRAG_PIXELS))
      return;
    hideTooltip();
    // No more digits than a pixel is worth.
    const grain = 10 ** Math.max(Math.floor(Math.log10(pixel)), 3);
    const [from, until] = [drag.anchor, moment]
      .map((time) => Math.round(time / grain) * grain)
      .sort((a, b) => a - b);
    this.model.set({time: spanText({from, until})}, how);
  }

  /** @param {MouseEvent} event */
  release(event) {
    const {model, list} = this;
    const track = list.trackAt(event.clientY);
    const {share, moment, pixel} = this.momentAt(event);
    const row = track?.isThread && share >= 0 ? rowAt(model, track, moment, pixel) : -1;
    if (this.drag?.isRange) this.dragTo(event, 'step');
    else if (track && isWait(model, row)) model.set({wait: waitText(model, row), threads: track.key});
    else if (track) this.pick(track, event.ctrlKey || event.metaKey, event.shiftKey);
    else if (share >= 0) model.set({time: ''});
    this.drag = null;
  }

  /** @param {import('./tracks.js').Track} track @param {boolean} isAdding @param {boolean} isExtending From the cursor. */
  pick(track, isAdding, isExtending) {
    const {model, list} = this;
    const keys = model.fields.threads.split(',').filter(Boolean);
    const [first, last] = [list.cursor, (list.cursor = list.tracks.indexOf(track))].sort((a, b) => a - b);
    let picked = String(keys) === track.key ? [] : [track.key];
    if (isAdding)
      picked = keys.includes(track.key) ? keys.filter((key) => key !== track.key) : [...keys, track.key];
    if (isExtending) picked = list.tracks.slice(first, last + 1).map(({key}) => key);
    model.set({threads: String(picked), wait: ''});
  }

  /** Keeps a span inside the recording. @param {number} from @param {number} length */
  within(from, length) {
    const {extent} = this.model;
    const kept = Math.min(Math.max(length, 1e4), extent.until - extent.from);
    const start = Math.min(Math.max(from, extent.from), extent.until - kept);
    return kept === extent.until - extent.from ? '' : spanText({from: start, until: start + kept});
  }

  /** @param {number} factor Above 1 to see more. @param {number} around */
  zoom(factor, around) {
    const {from, until} = this.model.span;
    this.model.set({span: this.within(around - (around - from) * factor, (until - from) * factor)}, 'amend');
  }

  /** Ctrl and the wheel, or a pinch, zoom. Sideways pans. @param {WheelEvent} event */
  turnWheel(event) {
    const {from, until} = this.model.span;
    const {moment, pixel} = this.momentAt(event);
    const sideways = event.shiftKey
      ? event.deltaX || event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY)
        ? event.deltaX
        : 0;
    if (event.ctrlKey) this.zoom(Math.exp(Math.min(Math.max(event.deltaY, -60), 60) / 150), moment);
    else if (sideways) this.model.set({span: this.within(from + sideways * pixel, until - from)}, 'amend');
    else return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  type(event) {
    const {model, list} = this;
    const {span, range} = model;
    const step = (span.until - span.from) / 40;
    const nudge = (/** @type {number} */ direction) => {
      const length = range ? range.until - range.from : 2 * step;
      let time = this.within(span.from, length);
      if (range && event.shiftKey)
        time = this.within(range.from, length + direction * Math.min(step, length / 2));
      else if (range) time = this.within(range.from + direction * Math.min(step, length), length);
      model.set({time}, range ? 'amend' : 'step');
    };
    const middle = ((range ?? span).from + (range ?? span).until) / 2;
    onKey(event, {
      ArrowLeft: () => nudge(-1),
      ArrowRight: () => nudge(1),
      ArrowUp: () => list.moveCursor(-1),
      ArrowDown: () => list.moveCursor(1),
      PageUp: () => list.moveCursor(-10),
      PageDown: () => list.moveCursor(10),
      Enter: () => this.pick(list.tracks[list.cursor], false, false),
      ' ': () => this.pick(list.tracks[list.cursor], true, false),
      '+': () => this.zoom(0.5, middle),
      '=': () => this.zoom(0.5, middle),
      '-': () => this.zoom(2, middle),
    });
  }
}
