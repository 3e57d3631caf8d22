// The flame graph of the selection.

import {addressName, pathSteps, pathText} from '../web/address.js';
import {html} from '../web/dom.js';
import {pathTo} from '../web/layout.js';
import {shadeOf} from '../web/palette.js';
import {leavesOf, membersOf, rootSite, toCallees, toCallers} from './graph.js';
import {GraphView} from './graph_view.js';

export class FlameTab {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.graph = new GraphView(model, (box, boxes) => {
      const zoom = pathText(pathTo(boxes, box).map((box) => addressName(boxes.labels[box].name)));
      model.set({zoom, ...model.choosing(boxes.labels[box].fn)});
    });
    this.element = html('div', {class: 'tab', id: 'flame'}, this.graph.element);
  }

  update() {
    const {model} = this;
    const {zoom, inverted, icicle} = model.fields;
    const isInverted = inverted === 'yes';
    this.graph.update('flame graph', [zoom, isInverted], isInverted || icicle === 'yes', () => {
      const {shape, sums} = model;
      const rootRanges = membersOf(shape, [0]);
      return {
        root: rootSite('all', shadeOf(model.data.settings, 'thread', 0)),
        rootRanges,
        first: isInverted ? leavesOf(shape, sums.width) : toCallees(shape, sums.width, rootRanges),
        next: isInverted ? toCallers : toCallees,
        zoom: pathSteps(zoom),
      };
    });
    const {boxes, view} = this.graph;
    const {found} = model;
    model.keep('flame matches', [boxes, found], () =>
      view.highlight(found && ((box) => found.matches[boxes.labels[box].fn])),
    );
  }

  /** What a search steps through. */
  matches() {
    return boxMatches([this.graph.view]);
  }
}

/** @param {import('../web/flame_view.js').FlameView[]} views @returns {import('./app.js').Matches} */
export function boxMatches(views) {
  const found = views.flatMap((view) => view.matchingBoxes().map((box) => ({view, box})));
  return {
    nouns: ['box', 'boxes'],
    count: found.length,
    current: found.findIndex(({view, box}) => view.followsCursor && view.cursor === box),
    goTo(index) {
      for (const view of views) view.follow(null);
      found[index].view.moveTo(found[index].box);
    },
  };
}
