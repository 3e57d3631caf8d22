// The table of functions, beside the chosen one's callers and callees or its source.

import {html} from '../web/dom.js';
import {FunctionTable} from './function_table.js';
import {membersOf, toCallees, toCallers} from './graph.js';
import {GraphView} from './graph_view.js';
import {SourceView} from './source_view.js';

export class FunctionsTab {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.functions = new FunctionTable(model);
    this.source = new SourceView(model);
    const graphs = [0, 1].map(
      () => new GraphView(model, (box, boxes) => model.set(model.choosing(boxes.labels[box].fn))),
    );
    this.callers = graphs[0];
    this.callees = graphs[1];
    this.neighbours = html(
      'div',
      {class: 'beside'},
      html('section', {id: 'callers'}, html('h2', {}, 'Called from'), graphs[0].element),
      html('section', {id: 'callees'}, html('h2', {}, 'Calls'), graphs[1].element),
    );
    this.element = html(
      'div',
      {class: 'tab split'},
      this.functions.table.element,
      this.neighbours,
      this.source.element,
    );
  }

  update() {
    const {model} = this;
    const wantsSource = model.fields.view === 'source' && !model.isComparing;
    this.neighbours.hidden = wantsSource;
    this.source.element.hidden = !wantsSource;
    this.functions.update();
    const fn = this.functions.shown;
    this.element.classList.toggle('empty', fn < 0);
    if (fn < 0) return;
    if (wantsSource) return this.source.update(fn);
    for (const [name, graph, next] of /** @type {const} */ ([
      ['callers', this.callers, toCallers],
      ['callees', this.callees, toCallees],
    ])) {
      graph.update(name, [fn], next === toCallees, () => {
        const {shape, sums} = model;
        const rootRanges = membersOf(shape, model.callsOf(fn));
        return {
          root: model.data.functions[fn],
          rootRanges,
          first: next(shape, sums.width, rootRanges),
          next,
          zoom: [],
        };
      });
    }
  }

  matches() {
    return this.functions.table.matches('function');
  }
}
