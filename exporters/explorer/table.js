// A sortable table of any length. Only the rows in sight are elements.

import {button, html, onKey} from '../web/dom.js';

const TABLE_ROW_PIXELS = 22;

/**
 * Rows are numbers, which mean something to the table's owner.
 * @typedef {object} Column
 * @property {string} key How an address names it.
 * @property {string} title
 * @property {string} kind A class of the style sheet, which gives its width.
 * @property {(row: number) => number | string} value To sort by: the largest number first, or text in order.
 * @property {(row: number) => Node | string} cell
 */

export class Table {
  head = html('div', {class: 'row head', role: 'row'});
  sheet = html('div');
  spacer = html('div', {}, this.sheet);
  /** @type {Column[]} */
  columns = [];
  /** @type {number[]} */
  rows = [];
  current = -1;

  /** @param {string} id @param {string} label @param {import('./model.js').Model} model @param {(row: number) => void} choose */
  constructor(id, label, model, choose) {
    this.model = model;
    this.choose = choose;
    const attributes = {
      id,
      class: 'table',
      tabindex: '0',
      role: 'grid',
      'aria-label': label,
      'aria-activedescendant': `${id}-row`,
    };
    this.element = html('div', attributes, this.head, this.spacer);
    this.element.addEventListener('scroll', () => this.paint());
    this.sheet.addEventListener('click', ({clientY}) => {
      choose(this.rows[Math.floor((clientY - this.spacer.getBoundingClientRect().top) / TABLE_ROW_PIXELS)]);
    });
    this.element.addEventListener('keydown', (event) => {
      const page = Math.floor(this.element.clientHeight / TABLE_ROW_PIXELS) - 2;
      const move = (/** @type {number} */ step) => () => this.goTo(this.rows.indexOf(this.current) + step);
      onKey(event, {
        ArrowUp: move(-1),
        ArrowDown: move(1),
        PageUp: move(-page),
        PageDown: move(page),
        Home: move(-Infinity),
        End: move(Infinity),
      });
    });
  }

  /** @param {number} index */
  goTo(index) {
    if (this.rows.length > 0) this.choose(this.rows[Math.min(Math.max(index, 0), this.rows.length - 1)]);
  }

  /** Rows that tie keep their order. @param {Column[]} columns @param {number[]} rows @param {string} usualKey What to sort by at first. */
  fill(columns, rows, usualKey) {
    const {model} = this;
    const wanted = model.fields.sort;
    const sorted =
      columns.find(({key}) => key === wanted.replace(/^-/, '')) ??
      columns.find(({key}) => key === usualKey) ??
      columns[0];
    const isReversed = wanted === `-${sorted.key}`;
    const keyed = rows.map((row) => ({row, value: sorted.value(row)}));
    const isText = typeof keyed[0]?.value === 'string';
    const sign = isText === isReversed ? -1 : 1;
    this.rows = keyed
      .sort((a, b) => (a.value < b.value ? -sign : a.value > b.value ? sign : 0))
      .map(({row}) => row);
    if (String(columns.map(({key}) => key)) !== String(this.columns.map(({key}) => key))) {
      this.head.replaceChildren(
        ...columns.map(({kind, key, title}) =>
          button(title, {class: kind, role: 'columnheader', 'data-key': key}, () => this.sortBy(key)),
        ),
      );
    }
    this.columns = columns;
    this.sortKey = isReversed ? `-${sorted.key}` : sorted.key;
    columns.forEach((column, index) => {
      this.head.children[index].setAttribute(
        'aria-sort',
        column !== sorted ? 'none' : sign < 0 ? 'descending' : 'ascending',
      );
    });
    this.spacer.style.height = `${rows.length * TABLE_ROW_PIXELS}px`;
    this.element.setAttribute('aria-rowcount', String(rows.length));
  }

  /** @param {string} key */
  sortBy(key) {
    this.element.scrollTop = 0;
    this.model.set({sort: key === this.sortKey ? `-${key}` : key}, 'amend');
  }

  /** Marks a row, and scrolls to it if that is new. @param {number} current */
  show(current) {
    const {element} = this;
    const top = this.rows.indexOf(current) * TABLE_ROW_PIXELS;
    if (current !== this.current && top >= 0) {
      element.scrollTop = Math.min(
        Math.max(element.scrollTop, top + 3 * TABLE_ROW_PIXELS - element.clientHeight),
        top,
      );
    }
    this.current = current;
    this.paint();
  }

  paint() {
    const {element, columns} = this;
    const first = Math.floor(element.scrollTop / TABLE_ROW_PIXELS);
    const shown = this.rows.slice(first, first + Math.ceil(element.clientHeight / TABLE_ROW_PIXELS) + 1);
    this.sheet.style.translate = `0 ${first * TABLE_ROW_PIXELS}px`;
    const lines = shown.map((row) => {
      const cells = columns.map(({kind, cell}) => html('span', {class: kind, role: 'gridcell'}, cell(row)));
      const line = html(
        'div',
        {class: 'row', role: 'row', 'aria-selected': String(row === this.current)},
        ...cells,
      );
      if (row === this.current) line.id = `${element.id}-row`;
      return line;
    });
    this.sheet.replaceChildren(...lines);
  }

  /** @param {string} noun @returns {import('./app.js').Matches} */
  matches(noun) {
    return {
      nouns: [noun, `${noun}s`],
      count: this.rows.length,
      current: this.rows.indexOf(this.current),
      goTo: (index) => this.goTo(index),
    };
  }
}

/** Text over a bar. @param {number} share From 0 to 1. @param {(Node | string)[]} content */
export function barCell(share, ...content) {
  const cell = html('span', {class: 'bar'}, ...content);
  cell.style.backgroundSize = `${100 * share}% 100%`;
  return cell;
}
