// Where the selected threads waited, as `report --waits` sums it, above the single waits of one such place.

import {addressName} from '../web/address.js';
import {html} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {durationText, weightCell} from '../web/words.js';
import {momentText} from './axis.js';
import {chosenWait, isWait, placeOfWait, threadText, waitKindOf, waitText, wakerOf} from './moments.js';
import {Table} from './table.js';
import {ALL_TIME, forEachRow} from './weights.js';

/**
 * @typedef {import('./model.js').Model} Model
 * @typedef {import('./table.js').Column} Column
 * @typedef {{key: string, kind: string, name: string, total: number, count: number, longest: number, rows: number[]}} Place
 */

const MOST_WAITS_LISTED = 2000;

/** @param {string} key @param {string} title @param {string} kind @param {(row: number) => string} text @returns {Column} */
const textColumn = (key, title, kind, text) => ({key, title, kind, value: text, cell: text});

/** @param {string} key @param {string} title @param {(row: number) => number} value @param {(value: number) => string} text @returns {Column} */
const numberColumn = (key, title, value, text) => ({
  key,
  title,
  kind: 'number',
  value,
  cell: (row) => text(value(row)),
});

/** One for each kind and function. A short wait that was sampled counts for all that it stands for. @param {Model} model */
function findPlaces(model) {
  const {series, choice, shape, found} = model;
  const {from, until} = model.range ?? ALL_TIME;
  const matched = found && shape.slotsThrough(found.calls);
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** @type {Map<number, Place>} */
  const bySlot = new Map();
  forEachRow(series, choice, (row, weight) => {
    const slot = series.slot[row];
    if (!isWait(model, row) || (matched && !matched[slot])) return;
    let place = bySlot.get(slot);
    if (!place) {
      const [kind, name] = [waitKindOf(model, row), placeOfWait(model, slot)?.name ?? '[no stack]'];
      const key = `${kind};${addressName(name)}`;
      place = places.get(key) ?? {key, kind, name, total: 0, count: 0, longest: 0, rows: []};
      places.set(key, place);
      bySlot.set(slot, place);
    }
    const length =
      Math.min(series.time[row] + series.duration[row], until) - Math.max(series.time[row], from);
    place.total += weight;
    place.count += weight / length;
    place.longest = Math.max(place.longest, length);
    place.rows.push(row);
  });
  return [...places.values()];
}

export class WaitsTab {
  /** @type {Place[]} */
  places = [];
  heading = html('h2');

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.sums = new Table('places', 'Where threads waited', model, (place) =>
      model.set({place: this.places[place].key, wait: ''}, 'amend'),
    );
    this.singles = new Table('waits', 'The longest waits', model, (row) =>
      model.set({wait: waitText(model, row)}, 'amend'),
    );
    this.element = html(
      'div',
      {class: 'tab', id: 'wait-tables'},
      this.sums.element,
      this.heading,
      this.singles.element,
    );
  }

  update() {
    const {model, sums, singles} = this;
    const {series, fields} = model;
    const places = (this.places = model.keep('places', [series, model.choice, model.found], () =>
      findPlaces(model),
    ));
    model.keep('sorted places', [places, fields.sort], () =>
      sums.fill(this.placeColumns(), [...places.keys()], 'total'),
    );
    const shown = sums.rows.find((place) => places[place].key === fields.place) ?? sums.rows[0] ?? -1;
    sums.show(shown);
    model.keep('single waits', [places, shown, fields.sort], () => {
      const rows = (places[shown]?.rows ?? []).sort((a, b) => series.duration[b] - series.duration[a]);
      singles.fill(this.waitColumns(), rows.slice(0, MOST_WAITS_LISTED), 'length');
      const which = rows.length > MOST_WAITS_LISTED ? 'The longest waits' : 'Each wait';
      this.heading.textContent =
        shown < 0 ? '' : `${which} in ${fittedName(places[shown].name, 60)} (${places[shown].kind})`;
    });
    singles.show(chosenWait(model));
  }

  placeColumns() {
    const {places} = this;
    return [
      numberColumn('total', 'Total', (place) => places[place].total, durationText),
      numberColumn(
        'count',
        'Count',
        (place) => Math.round(places[place].count),
        (count) => weightCell({unit: 'waits', scale: 1}, count),
      ),
      numberColumn('longest', 'Longest', (place) => places[place].longest, durationText),
      textColumn('kind', 'Kind', 'word', (place) => places[place].kind),
      textColumn('place', 'Waited in', 'name', (place) => fittedName(places[place].name, 80)),
    ];
  }

  waitColumns() {
    const {model} = this;
    const {time, duration, thread} = model.series;
    const wakerText = (/** @type {number} */ row) => {
      const waker = wakerOf(model, row);
      const place = waker && placeOfWait(model, waker.slot);
      return waker
        ? `${place ? `${fittedName(place.name, 40)} in ` : ''}${threadText(model, waker.thread)}`
        : '';
    };
    return [
      numberColumn('length', 'Length', (row) => duration[row], durationText),
      numberColumn(
        'start',
        'Start',
        (row) => time[row],
        (start) => momentText(start, 1e6),
      ),
      textColumn('thread', 'Thread', 'words', (row) => threadText(model, thread[row])),
      textColumn('waker', 'Ended by', 'name', wakerText),
    ];
  }

  matches() {
    return this.sums.matches('place');
  }
}
