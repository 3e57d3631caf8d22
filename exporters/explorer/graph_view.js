// A flame graph of the selection: the whole of it, or one function's callers or callees.

import {FlameView} from '../web/flame_view.js';
import {shadeOf} from '../web/palette.js';
import {countText, growthText, placeLines, shareText, sidesText, weightText} from '../web/words.js';
import {changeCategory} from './comparison.js';
import {Boxes, growGraph, toCallees, weigh} from './graph.js';
import {wholeOf} from './weights.js';

// Stacks merged from their leaves share little, so there each box costs as much as all the stacks in it.
const [LEAST_CALLEE_PIXELS, LEAST_CALLER_PIXELS] = [0.5, 1];

export class GraphView {
  boxes = new Boxes();
  isTopDown = true;

  /** @param {import('./model.js').Model} model @param {(box: number, boxes: Boxes) => void} choose */
  constructor(model, choose) {
    this.model = model;
    this.view = new FlameView(
      (box) => this.describe(box),
      (box) => choose(box, this.boxes),
    );
    this.element = this.view.pane;
  }

  /**
   * Draws again only if the selection, the width or one of `inputs` has changed.
   * @param {string} name @param {unknown[]} inputs @param {boolean} icicle
   * @param {() => Pick<import('./graph.js').Plan, 'root' | 'rootRanges' | 'first' | 'next' | 'zoom'>} plan
   */
  update(name, inputs, icicle, plan) {
    const {model, view} = this;
    const {shape, sums, comparison} = model;
    const pixels = Math.max(view.surface.getBoundingClientRect().width, 1);
    model.keep(name, [shape, sums, pixels, icicle, ...inputs], () => {
      const planned = plan();
      this.isTopDown = planned.next === toCallees;
      const boxes = (this.boxes = growGraph(shape, {
        ...planned,
        width: sums.width,
        leastShare: (this.isTopDown ? LEAST_CALLEE_PIXELS : LEAST_CALLER_PIXELS) / pixels,
      }));
      if (comparison) {
        boxes.labels = boxes.labels.map((site, box) => {
          const [category, strength] = changeCategory(this.changeOf(box));
          return {...site, category, colour: shadeOf(model.data.settings, category, strength)};
        });
      }
      view.highlight(null);
      // With nothing selected the root must still have a width.
      view.show(
        {
          picture: {...boxes, width: boxes.width[0] > 0 ? boxes.width : [1]},
          zoom: boxes.zoom,
          icicle,
          isChart: false,
        },
        pixels,
      );
    });
  }

  /** @param {number} box */
  changeOf(box) {
    const comparison = /** @type {import('./comparison.js').Comparison} */ (this.model.comparison);
    return this.boxes.labels[box].fn < 0
      ? comparison.total()
      : comparison.change(this.model.sides.map((sums) => weigh(sums, this.boxes.members[box])));
  }

  /** @param {number} box */
  describe(box) {
    const {series, comparison, sums} = this.model;
    const {labels, width, self, members, zoom} = this.boxes;
    if (comparison) {
      const {before, after} = this.changeOf(box);
      const {measure} = comparison;
      return [
        sidesText(measure, before, after),
        `${growthText(measure, before, after)}: ${labels[box].category}`,
      ];
    }
    const whole = wholeOf(sums.width);
    const amounts = [weightText(series, width[box])];
    if (series.unit !== 'samples') amounts.push(countText(weigh(sums.figures[1], members[box]), 'sample'));
    amounts.push(`${shareText(width[box], whole)} of the selection`);
    if (width[zoom] < whole && box >= zoom) amounts.push(`${shareText(width[box], width[zoom])} of the view`);
    const lines = [amounts.join(', ')];
    if (self[box] > 0 && this.isTopDown)
      lines.push(`self ${weightText(series, self[box])}, ${shareText(self[box], whole)}`);
    return box > 0 ? [...lines, ...placeLines(labels[box])] : lines;
  }
}
