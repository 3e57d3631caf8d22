// The search field, and the keys that reach it.

import {html, onKey} from './dom.js';

export class SearchBox {
  field = html('input', {
    id: 'search',
    placeholder: 'Search  ( / )',
    'aria-label': 'Search',
    spellcheck: 'false',
  });
  ignoreCase = html('input', {id: 'ignore-case', type: 'checkbox'});
  matched = html('output', {id: 'matched'});
  reading = html('output', {id: 'reading'});
  position = html('output', {id: 'position'});
  results = html('span', {class: 'results'}, this.matched, this.reading, this.position);
  controls = html('span', {class: 'search'}, this.field, html('label', {}, this.ignoreCase, 'ignore case'));

  /** @param {() => void} changed @param {(direction: number) => void} step Goes to the next match, or with -1 the one before. */
  constructor(changed, step) {
    for (const input of [this.field, this.ignoreCase]) input.addEventListener('input', changed);
    this.field.addEventListener('keydown', (event) => {
      if (event.key === 'Enter') step(event.shiftKey ? -1 : 1);
    });
    addEventListener('keydown', (event) => {
      if (event.key === 'f' && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        this.focus();
      }
      onKey(event, {'/': () => this.focus(), n: () => step(1), N: () => step(-1)});
    });
  }

  focus() {
    this.field.focus();
    this.field.select();
  }

  get term() {
    return this.field.value.trim();
  }

  /** @param {string} matched @param {string} reading @param {string} position */
  report(matched, reading, position) {
    this.matched.value = matched;
    this.reading.value = reading;
    this.position.value = position;
  }
}

/** Which of `count` matches comes next. @param {number} current -1 for none. @param {number} direction @param {number} count */
export function nextMatch(current, direction, count) {
  return current < 0 && direction < 0 ? count - 1 : (current + direction + count) % count;
}
