// The selected threads' stacks in time order, one thread under another.

import {html} from '../web/dom.js';
import {FlameView} from '../web/flame_view.js';
import {pathTo} from '../web/layout.js';
import {shadeOf} from '../web/palette.js';
import {countText, durationText, placeLines, weightText} from '../web/words.js';
import {axisTicks, momentText} from './axis.js';
import {growChart, weightAlong} from './chart.js';
import {boxMatches} from './flame_tab.js';
import {Boxes, rootSite} from './graph.js';
import {spanText} from './fields.js';
import {forEachRow} from './weights.js';

const MOST_LANES = 8;
const CHART_COLUMN_PIXELS = 3;

/** One thread's chart. Choosing a box selects its times. */
class Lane {
  boxes = new Boxes();
  /** @type {import('./tracks.js').Track | null} */
  track = null;

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.view = new FlameView(
      (box) => this.describe(box),
      (box) =>
        model.set({
          time: box > 0 ? spanText(this.spanOf(box)) : '',
          ...model.choosing(this.boxes.labels[box].fn),
        }),
    );
  }

  /** @param {number} box */
  spanOf(box) {
    const {start, width} = this.boxes;
    return {from: start[box], until: start[box] + width[box]};
  }

  /** @param {number} box */
  describe(box) {
    const {model, boxes, track} = this;
    const span = this.spanOf(box);
    const path = pathTo(boxes, box).map((box) => boxes.labels[box].fn);
    const weight = track ? weightAlong(model, track, span, path) : 0;
    const lines = [
      `${weightText(model.series, weight)} of ${model.series.title}`,
      `from ${momentText(span.from, boxes.width[0] / 2000)}, for ${durationText(span.until - span.from)}`,
    ];
    // A box's calls may be on any of the function's lines.
    return box > 0 ? [...lines, ...placeLines({...boxes.labels[box], line: 0})] : lines;
  }
}

export class ChartTab {
  axis = html('div', {class: 'axis'});
  list = html('div', {class: 'lanes'});
  note = html('p', {class: 'note'});
  element = html('div', {class: 'tab', id: 'chart'}, this.axis, this.list, this.note);
  /** @type {Lane[]} */
  lanes = [];

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
  }

  /** The selected threads that have rows, the busiest first. */
  busiest() {
    const {series, choice, tracks, run} = this.model;
    const threads = tracks.filter(({isThread}) => isThread);
    const running = new Float64Array(run.threads.length);
    forEachRow(series, choice, (row, weight) => {
      running[series.thread[row]] += series.hasWaits && series.duration[row] > 0 ? weight * 1e-9 : weight;
    });
    const weighed = threads.map((track) => ({
      track,
      weight: track.threads.reduce((sum, thread) => sum + running[thread], 0),
    }));
    return weighed
      .filter(({weight}) => weight > 0)
      .sort((a, b) => b.weight - a.weight)
      .map(({track}) => track);
  }

  update() {
    const {model, lanes} = this;
    const {shape, series, choice, found} = model;
    const span = model.range ?? model.span;
    const pixels = Math.max(this.axis.clientWidth, 1);
    const drawn = model.keep('chart', [shape, series, choice, span, pixels], () => {
      const tracks = this.busiest();
      while (lanes.length > tracks.length) lanes.pop()?.view.pane.remove();
      let areExact = true;
      for (const [index, track] of tracks.slice(0, MOST_LANES).entries()) {
        if (!lanes[index]) this.list.append((lanes[index] = new Lane(model)).view.pane);
        const root = rootSite(`${track.name} ${track.id}`, shadeOf(model.data.settings, 'thread', 0));
        const {boxes, isExact} = growChart(model, track, span, Math.ceil(pixels / CHART_COLUMN_PIXELS), root);
        areExact &&= isExact;
        Object.assign(lanes[index], {boxes, track});
        lanes[index].view.highlight(null);
        lanes[index].view.show({picture: boxes, zoom: 0, icicle: true, isChart: true}, pixels);
      }
      this.axis.replaceChildren(...axisTicks(span, pixels));
      const notes = areExact
        ? []
        : ['Each column shows its typical stack. Select a shorter range to see every sample.'];
      if (tracks.length > MOST_LANES)
        notes.push(
          `These are the busiest ${MOST_LANES} of ${countText(tracks.length, 'thread')}. Select others in the timeline.`,
        );
      this.note.textContent = notes.join(' ');
      return tracks;
    });
    model.keep('chart matches', [drawn, found], () => {
      for (const {view, boxes} of lanes)
        view.highlight(found && ((box) => found.matches[boxes.labels[box].fn]));
    });
  }

  matches() {
    return boxMatches(this.lanes.map(({view}) => view));
  }
}
