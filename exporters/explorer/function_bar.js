// The foot of the page: the chosen function and what can be done with it, or else the key to the colours.

import {addressName, pathSteps, pathText} from '../web/address.js';
import {button, html} from '../web/dom.js';
import {legendEntry, shadeOf} from '../web/palette.js';
import {shareText, weightText} from '../web/words.js';
import {changeCell} from './function_table.js';
import {weightUnder, wholeOf} from './weights.js';

const CHANGE_CATEGORIES = ['grew', 'new', 'shrank', 'vanished', 'same, within noise'];

export class FunctionBar {
  name = html('b', {id: 'chosen'});
  figures = html('span', {id: 'figures'});
  key = html('div', {class: 'legend'});
  fn = -1;

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    const open = (/** @type {string} */ view) => () => model.set({view, ...model.choosing(this.fn)});
    this.toFunctions = button('Callers and calls', {id: 'to-functions'}, open('functions'));
    this.toSource = button('Source', {id: 'to-source'}, open('source'));
    this.actions = html(
      'div',
      {class: 'bar-line'},
      this.name,
      this.figures,
      this.toFunctions,
      this.toSource,
      button('Focus', {id: 'focus', title: 'Keep only the stacks that have it (f)'}, () =>
        this.filter('focus'),
      ),
      button('Hide', {id: 'hide', title: 'Drop the stacks that have it (h)'}, () => this.filter('hide')),
    );
    this.element = html('footer', {}, this.actions, this.key);
  }

  /** A new focus replaces the last, and hidden functions add up. @param {'focus' | 'hide'} key */
  filter(key) {
    const {model, fn} = this;
    if (fn < 0) return;
    const step = addressName(model.data.functions[fn].name);
    if (key === 'focus') model.set({focus: step, zoom: ''});
    else
      model.set({
        hide: pathText([...new Set([...pathSteps(model.fields.hide), step])]),
        zoom: '',
        ...model.choosing(-1),
      });
  }

  /** @param {number} fn -1 for none. */
  update(fn) {
    const {model} = this;
    const {data, isComparing} = model;
    this.fn = fn;
    this.actions.hidden = fn < 0;
    this.key.hidden =
      (fn >= 0 && !isComparing) || (model.fields.view === 'waits' && model.hasTimes && model.series.hasWaits);
    this.element.hidden = this.actions.hidden && this.key.hidden;
    this.toSource.hidden = isComparing || model.fields.view === 'source';
    this.toFunctions.hidden = model.fields.view === 'functions';
    model.keep('key', [isComparing], () => {
      const used = new Set(data.sites.map(({category}) => category));
      const categories = isComparing
        ? CHANGE_CATEGORIES
        : data.settings.categories.filter((category) => used.has(category));
      const hint = isComparing
        ? "A box's width is its weight before plus after. ~ marks a change within the noise."
        : 'Click a box to zoom in and choose its function.';
      this.key.replaceChildren(
        ...categories.map((category) => legendEntry(shadeOf(data.settings, category, 0.5), category)),
        html('span', {class: 'hint'}, hint),
      );
    });
    if (fn < 0) return;
    const {name, module} = data.functions[fn];
    this.name.textContent = name.slice(0, 1000);
    this.name.title = `${name}\n${module}`;
    this.figures.replaceChildren(...this.figuresOf(fn));
  }

  /** @param {number} fn */
  figuresOf(fn) {
    const {model} = this;
    const {comparison, series} = model;
    const self = model.selves.map((side) => side[fn]);
    const total = model.sides.map((sums) => weightUnder(model.data.tree, sums, model.callsOf(fn)));
    if (comparison)
      return [
        'self ',
        changeCell(comparison, comparison.selfChange(fn, self)),
        ', with calls ',
        changeCell(comparison, comparison.change(total)),
      ];
    const words = (/** @type {number} */ weight) =>
      `${weightText(series, weight)} (${shareText(weight, wholeOf(model.sums.width))})`;
    return [`self ${words(self[0])}, total ${words(total[0])}`];
  }
}
