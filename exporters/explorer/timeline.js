// The timeline: dragging selects times, and clicking selects threads.

import {button, html, onKey} from '../web/dom.js';
import {hideTooltip, showTooltip} from '../web/tooltip.js';
import {weightText} from '../web/words.js';
import {momentText} from './axis.js';
import {spanText} from './fields.js';
import {chosenWait, describeMoment, isWait, rowAt, waitText} from './moments.js';
import {StepsLine} from './steps.js';
import {Summary} from './summary.js';
import {TrackList} from './track_list.js';

const LEAST_DRAG_PIXELS = 4;
const TIMELINE_HELP =
  'Timeline. Left and Right move the range, and with Shift resize it. Up, Down and Enter select threads.';

export class Timeline {
  steps = new StepsLine();
  rangeMark = html('div', {id: 'range'});
  waitMark = html('div', {id: 'wait-mark'});
  pointerMark = html('div', {id: 'pointer-mark'});
  /** @type {{x: number, anchor: number, isRange: boolean} | null} */
  drag = null;

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.list = new TrackList(model);
    this.summary = new Summary(model);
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
      html('div', {class: 'sheet'}, html('div', {}, this.order), this.summary.axis),
      this.summary.memory.element,
      this.summary.overview.element,
      this.steps.element,
      this.list.scroller,
      marks,
    );
    this.element = html('section', {id: 'timeline'}, lines, this.summary.key);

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
    const {series} = model;
    this.order.hidden = model.tracks.length < 2;
    this.order.textContent = model.fields.order ? 'Busiest first ▾' : 'By process ▾';
    this.summary.update();
    this.steps.update(model, this.summary.axis.clientWidth);
    list.update();
    const wait = chosenWait(model);
    this.place(this.rangeMark, model.range);
    this.place(
      this.waitMark,
      wait < 0 ? null : {from: series.time[wait], until: series.time[wait] + series.duration[wait]},
    );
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
    const {left, width} = this.summary.axis.getBoundingClientRect();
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
    const track = this.list.trackAt(event.clientY) ?? this.steps.trackAt(event.clientY, moment);
    this.pointerMark.style.left = `${100 * share}%`;
    if (share < 0 || share >= 1) return hideTooltip();
    if (track) {
      const {title, lines} = describeMoment(this.model, track, moment, 2 * pixel);
      return showTooltip(title, lines, event.clientX, event.clientY);
    }
    const bytes = weightText(
      {unit: 'bytes', scale: 1},
      this.summary.live[Math.floor(share * this.summary.live.length)],
    );
    const isMemory = event.target instanceof Node && this.summary.memory.element.contains(event.target);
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
    const {share, moment, pixel} = this.momentAt(event);
    const track =
      list.trackAt(event.clientY) ?? (share >= 0 ? this.steps.trackAt(event.clientY, moment) : undefined);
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
    const [first, last] = [
      list.cursor,
      (list.cursor = Math.max(
        list.tracks.findIndex(({key}) => key === track.key),
        0,
      )),
    ].sort((a, b) => a - b);
    let picked = String(keys) === track.key ? [] : [track.key];
    if (isAdding)
      picked = keys.includes(track.key) ? keys.filter((key) => key !== track.key) : [...keys, track.key];
    if (isExtending) picked = list.tracks.slice(first, last + 1).map(({key}) => key);
    list.moveCursor(0);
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
