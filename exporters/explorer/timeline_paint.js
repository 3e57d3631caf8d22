// Paints the timeline's canvases.

import {FIRST_WAIT_TINT, TINTS, binRows, liveBytes, peakOf} from './activity.js';
import {serialSpans} from './tracks.js';

/** @typedef {import('./model.js').Model} Model */

const COLUMN_PIXELS = 3;

export class Painter {
  /** Clears the canvas. @param {HTMLCanvasElement} canvas @param {number} width @param {number} height @param {Model} model */
  constructor(canvas, width, height, model) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.height = `${height}px`;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.style = getComputedStyle(canvas);
    this.model = model;
    this.width = width;
    this.height = height;
    this.columns = Math.max(Math.ceil(width / COLUMN_PIXELS), 1);
  }

  /** @param {string} tint */
  use(tint) {
    this.context.fillStyle = this.style.getPropertyValue(`--${tint}`);
  }

  /** @param {number} column @param {number} top @param {number} height */
  fillColumn(column, top, height) {
    const edge = (/** @type {number} */ column) =>
      Math.round((column * this.width * devicePixelRatio) / this.columns) / devicePixelRatio;
    this.context.fillRect(edge(column), top, edge(column + 1) - edge(column), height);
  }

  /** @param {import('./weights.js').Span} span @param {number} top @param {number} height */
  fillSpan(span, top, height) {
    const {from, until} = this.model.span;
    const xOf = (/** @type {number} */ time) =>
      Math.min(Math.max(((time - from) * this.width) / (until - from), -2), this.width + 2);
    this.context.fillRect(xOf(span.from), top, Math.max(xOf(span.until) - xOf(span.from), 1), height);
  }

  /** Stacks the first `tints`. A column that holds more than `full` is squeezed. @param {Float32Array} bins @param {number} tints @param {number} full @param {number} top @param {number} height */
  fillBins(bins, tints, full, top, height) {
    const scales = Float32Array.from({length: this.columns}, (_, column) => {
      const at = column * TINTS.length;
      return height / Math.max(full, peakOf(bins.subarray(at, at + TINTS.length), tints));
    });
    const stacked = new Float32Array(this.columns);
    for (let tint = 0; tint < tints; tint++) {
      this.use(TINTS[tint]);
      for (let column = 0; column < this.columns; column++) {
        const weight = bins[column * TINTS.length + tint];
        if (weight === 0) continue;
        // The least work must still leave a mark.
        const part = Math.max(weight * scales[column], stacked[column] === 0 ? 1 : 0);
        stacked[column] += part;
        this.fillColumn(column, top + height - stacked[column], part);
      }
    }
  }

  /** All threads together. Returns what fills the height. */
  overview() {
    const {model} = this;
    const bins = binRows(model, null, this.columns);
    const tints = model.series.kind === 'wait' ? TINTS.length : FIRST_WAIT_TINT;
    const peak = peakOf(bins, tints);
    const full = model.series.isTime ? Math.max(Math.round(peak), 1) : peak;
    this.fillBins(bins, tints, full, 2, this.height - 6);
    this.use('serial');
    for (const span of serialOf(model)) this.fillSpan(span, this.height - 3, 3);
    return full;
  }

  /** @param {import('./tracks.js').Track} track @param {number} top @param {number} height */
  track(track, top, height) {
    const {model, columns} = this;
    const {started, ended} = track.process;
    if (track.isProcess && (started > 0 || ended > 0)) {
      this.use('life');
      this.fillSpan({from: started, until: ended || Infinity}, top, height);
    }
    /** @type {Map<unknown, Float32Array>} */
    const known = model.keep(
      'bins',
      [model.series, model.span, columns, model.shape, model.slots, model.found],
      () => new Map(),
    );
    const bins = known.get(track) ?? binRows(model, track.rows, columns);
    if (known.size > 200) known.clear();
    known.set(track, bins);
    // A process is as busy as its threads together, and does not wait.
    const tints = track.isThread ? TINTS.length : FIRST_WAIT_TINT;
    const peak = peakOf(bins, tints);
    this.fillBins(
      bins,
      tints,
      !model.series.isTime ? peak : track.isThread ? 1 : Math.max(Math.round(peak), 1),
      top,
      height,
    );
  }

  /** Returns the bytes live in each column. @param {import('./data.js').Series} allocations */
  memory(allocations) {
    const live = liveBytes(allocations, this.model.choice, this.model.span, this.columns);
    const peak = Math.max(...live, 1);
    for (const [column, bytes] of live.entries()) {
      const top = this.height - ((this.height - 4) * bytes) / peak;
      this.use('memory-fill');
      this.fillColumn(column, top, this.height - top);
      this.use('memory');
      this.fillColumn(column, top - 1, 1.5);
    }
    return live;
  }
}

/** When a tree of processes ran one step at a time. @param {Model} model */
export function serialOf(model) {
  return model.keep('serial', [model.tracks], () => serialSpans(model.tracks, model.extent));
}
