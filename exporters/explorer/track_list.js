// The timeline's threads. Only those in sight are drawn, so there may be thousands.

import {html} from '../web/dom.js';
import {weightCell} from '../web/words.js';
import {Painter} from './timeline_paint.js';

/** @typedef {import('./tracks.js').Track} Track */

const [LEAST_TRACK_PIXELS, MOST_TRACK_PIXELS, USUAL_LIST_PIXELS] = [22, 44, 110];
const MOST_INDENT = 5;

export class TrackList {
  labels = html('div', {class: 'labels'});
  canvas = html('canvas');
  sheet = html('div', {class: 'sheet'}, this.labels, html('div', {class: 'plot'}, this.canvas));
  spacer = html('div', {}, this.sheet);
  scroller = html('div', {id: 'tracks', tabindex: '-1'}, this.spacer);
  /** @type {Track[]} */
  tracks = [];
  /** The track that the keys act on. */
  cursor = 0;

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.scroller.addEventListener('scroll', () => this.paint());
    new ResizeObserver(() => this.paint()).observe(this.scroller);
  }

  get pixels() {
    return Math.min(
      Math.max(Math.floor(USUAL_LIST_PIXELS / this.tracks.length), LEAST_TRACK_PIXELS),
      MOST_TRACK_PIXELS,
    );
  }

  update() {
    const {model} = this;
    const isByWeight = model.fields.order === 'busiest';
    const tracks = model.keep('ordered tracks', [model.tracks, isByWeight], () => {
      if (!isByWeight) return model.tracks;
      const threads = model.tracks.filter(({isThread}) => isThread);
      return threads.map((track) => ({...track, indent: 0})).sort((a, b) => b.weight - a.weight);
    });
    if (tracks !== this.tracks) {
      this.tracks = tracks;
      this.cursor = this.scroller.scrollTop = 0;
      this.spacer.style.height = `${tracks.length * this.pixels}px`;
      this.scroller.style.height = `${Math.min(tracks.length, Math.floor((innerHeight * 0.26) / this.pixels) + 0.5) * this.pixels}px`;
    }
    this.paint();
  }

  /** @param {number} clientY @returns {Track | undefined} */
  trackAt(clientY) {
    const {top, bottom} = this.scroller.getBoundingClientRect();
    const index = Math.floor((clientY - top + this.scroller.scrollTop) / this.pixels);
    return clientY >= top && clientY < bottom ? this.tracks[index] : undefined;
  }

  /** @param {number} step */
  moveCursor(step) {
    const {scroller, pixels} = this;
    this.cursor = Math.min(Math.max(this.cursor + step, 0), this.tracks.length - 1);
    const top = this.cursor * pixels;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, top + pixels - scroller.clientHeight), top);
    this.paint();
  }

  paint() {
    const {model, scroller, pixels, tracks} = this;
    if (!model.hasTimes) return;
    const first = Math.floor(scroller.scrollTop / pixels);
    const shown = tracks.slice(first, first + Math.ceil(scroller.clientHeight / pixels) + 1);
    const width = this.canvas.clientWidth;
    const {span, shape, slots, found, threads} = model;
    model.keep(
      'painted tracks',
      [tracks, first, shown.length, width, span, shape, slots, found, threads, this.cursor, model.theme],
      () => {
        const painter = new Painter(this.canvas, width, shown.length * pixels, model);
        this.sheet.style.translate = `0 ${first * pixels}px`;
        const labels = shown.map((track, index) => {
          const isPicked = threads !== null && track.threads.every((thread) => threads[thread]);
          painter.context.globalAlpha = threads && !isPicked ? 0.35 : 1;
          painter.track(track, index * pixels + 2, pixels - 4);
          return this.label(track, isPicked, first + index === this.cursor);
        });
        this.labels.replaceChildren(...labels);
      },
    );
  }

  /** @param {Track} track @param {boolean} isPicked @param {boolean} isCursor */
  label(track, isPicked, isCursor) {
    const label = html(
      'div',
      {
        class: track.isProcess ? 'track process' : 'track',
        role: 'option',
        'aria-selected': String(isPicked),
        title: `${track.name} ${track.id}`,
      },
      html('span', {class: 'name'}, track.name),
      html('span', {class: 'id'}, track.id),
      html('span', {class: 'amount'}, track.weight > 0 ? weightCell(this.model.series, track.weight) : ''),
    );
    if (isCursor) label.id = 'track-cursor';
    label.style.height = `${this.pixels}px`;
    label.style.paddingLeft = `${12 + 9 * Math.min(track.indent, MOST_INDENT)}px`;
    return label;
  }
}
