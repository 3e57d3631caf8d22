// The table of functions, or in a comparison of their changes. A search leaves the rows that match.

import {html} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {shareText, weightCell} from '../web/words.js';
import {isWithinNoise} from './comparison.js';
import {Table, barCell} from './table.js';
import {wholeOf} from './weights.js';

/**
 * @typedef {import('./table.js').Column} Column
 * @typedef {import('./comparison.js').Comparison} Comparison
 */

const [NAME_LETTER_PIXELS, FIGURE_LETTER_PIXELS] = [7.3, 8.4];

/** Either way. @param {import('./comparison.js').Change} change */
const growthOf = ({before, after}) => Math.abs(after - before);

/** A comparison's amount, which is a share if it is normalized. @param {Comparison} comparison @param {number} amount */
export function amountText(comparison, amount) {
  const [{whole, scale}] = comparison.sides;
  return comparison.normalized ? shareText(amount, whole * scale) : weightCell(comparison.measure, amount);
}

/** "+2.0 ms", after a "~" if it is within the noise. @param {Comparison} comparison @param {import('./comparison.js').Change} change */
export function changeCell(comparison, change) {
  const growth = change.after - change.before;
  const isNoise = isWithinNoise(change);
  const text =
    growth === 0
      ? '0'
      : `${isNoise ? '~' : ''}${growth > 0 ? '+' : '-'}${amountText(comparison, Math.abs(growth))}`;
  const title = `${isNoise ? 'Within' : 'Beyond'} the noise of ${amountText(comparison, change.noise)}`;
  return html('span', {class: isNoise ? 'noise' : growth > 0 ? 'grew' : 'shrank', title}, text);
}

export class FunctionTable {
  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
    this.table = new Table('functions', 'Functions', model, (fn) => model.set(model.choosing(fn), 'amend'));
  }

  /** The chosen function, or else the first in the table; -1 if there is none. */
  get shown() {
    return this.model.chosen >= 0 ? this.model.chosen : (this.table.rows[0] ?? -1);
  }

  update() {
    const {model, table} = this;
    const {totals, found, comparison, data} = model;
    model.keep('function table', [totals, found, model.fields.sort], () => {
      const rows = data.functions
        .map(({fn}) => fn)
        .filter((fn) => totals.some((total) => total[fn] > 0) && (!found || found.matches[fn]));
      const size = comparison
        ? totals[0].map((before, fn) => growthOf(comparison.change([before, totals[1][fn]])))
        : totals[0];
      rows.sort((a, b) => size[b] - size[a]);
      table.fill(
        [...(comparison ? this.changeColumns(comparison) : this.weightColumns()), ...this.nameColumns()],
        rows,
        comparison ? 'change' : 'self',
      );
    });
    const widest = Math.max(...model.sides.map((sums) => weightCell(model.series, wholeOf(sums)).length), 8);
    table.element.style.setProperty('--figure', `${widest * FIGURE_LETTER_PIXELS}px`);
    this.nameCells = Math.floor(
      ((table.head.querySelector('.name')?.clientWidth ?? 0) - 30) / NAME_LETTER_PIXELS,
    );
    table.show(this.shown);
  }

  /** @returns {Column[]} */
  weightColumns() {
    const {selves, totals, series, sums} = this.model;
    const whole = wholeOf(sums.width);
    return Object.entries({Self: selves[0], Total: totals[0]}).map(([title, weights]) => ({
      key: title.toLowerCase(),
      title,
      kind: 'weight',
      value: (fn) => weights[fn],
      cell: (fn) =>
        weights[fn] === 0
          ? ''
          : barCell(
              weights[fn] / whole,
              html('span', {}, weightCell(series, weights[fn])),
              html('span', {}, shareText(weights[fn], whole)),
            ),
    }));
  }

  /** Changes beyond the noise come first. @param {Comparison} comparison @returns {Column[]} */
  changeColumns(comparison) {
    const {selves, totals} = this.model;
    const self = (/** @type {number} */ fn) =>
      comparison.selfChange(
        fn,
        selves.map((side) => side[fn]),
      );
    const total = (/** @type {number} */ fn) => comparison.change(totals.map((side) => side[fn]));
    const rank = (/** @type {import('./comparison.js').Change} */ change) => {
      return isWithinNoise(change) ? -1 / (1 + growthOf(change)) : growthOf(change);
    };
    const amount = (/** @type {number} */ weight) => (weight > 0 ? amountText(comparison, weight) : '');
    return [
      {
        key: 'before',
        title: 'Self before',
        kind: 'number',
        value: (fn) => self(fn).before,
        cell: (fn) => amount(self(fn).before),
      },
      {
        key: 'after',
        title: 'After',
        kind: 'number',
        value: (fn) => self(fn).after,
        cell: (fn) => amount(self(fn).after),
      },
      {
        key: 'change',
        title: 'Change',
        kind: 'number',
        value: (fn) => rank(self(fn)),
        cell: (fn) => changeCell(comparison, self(fn)),
      },
      {
        key: 'total',
        title: 'With calls',
        kind: 'number',
        value: (fn) => rank(total(fn)),
        cell: (fn) => changeCell(comparison, total(fn)),
      },
    ];
  }

  /** @returns {Column[]} */
  nameColumns() {
    const {functions} = this.model.data;
    const moduleOf = (/** @type {number} */ fn) =>
      functions[fn].module.slice(functions[fn].module.lastIndexOf('/') + 1);
    const nameCell = (/** @type {number} */ fn) => {
      const {name, colour} = functions[fn];
      const swatch = html('i', {class: 'swatch'});
      swatch.style.background = colour;
      // Code without a name differs from its neighbours only in its offset.
      const [, head, offset] = /^(.*?)(\+0x[\da-f]+)?$/s.exec(name) ?? [];
      const cells = Math.max((this.nameCells ?? 0) - (offset?.length ?? 0), 12);
      return html('span', {title: name}, swatch, fittedName(head, cells), offset ?? '');
    };
    return [
      {key: 'name', title: 'Function', kind: 'name', value: (fn) => functions[fn].name, cell: nameCell},
      {
        key: 'module',
        title: 'Module',
        kind: 'module',
        value: moduleOf,
        cell: (fn) => html('span', {title: functions[fn].module}, moduleOf(fn)),
      },
    ];
  }
}
