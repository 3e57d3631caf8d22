// The top of the page: what was recorded, which event and side to show, and the details and keys.

import {button, html} from '../web/dom.js';
import {shareText} from '../web/words.js';

/** @typedef {import('./model.js').Model} Model */

const KEYS = [
  ['1 to 5', 'choose a view'],
  ['/', 'search; Enter or n goes to the next match, Shift-Enter or N to the one before'],
  ['t, v', 'go to the timeline, or to the view'],
  [
    'arrows',
    'move among boxes, rows and threads; in the timeline, Left and Right move the range, and with Shift resize it',
  ],
  ['Enter', 'zoom into a box, or select a thread; Space adds a thread'],
  ['Backspace', 'zoom out'],
  ['z', 'zoom the timeline to the range, or back; + and - zoom by steps, as do Ctrl and the wheel'],
  ['i', 'invert the flame graph'],
  ['f, h', 'focus on the chosen function, or hide it'],
  ['d', 'show the details'],
  ['Esc', 'clear the search, or else the selection'],
];

/** @param {string} id @param {string} title @param {Node[]} content */
function dialogOf(id, title, ...content) {
  const dialog = html('dialog', {id, 'aria-label': title});
  dialog.append(
    html(
      'header',
      {},
      html('b', {}, title),
      button('×', {class: 'quiet', 'aria-label': 'Close'}, () => dialog.close()),
    ),
    ...content,
  );
  dialog.addEventListener('click', (event) => event.target === dialog && dialog.close());
  return dialog;
}

/** Entries without a text are left out. @param {string[][]} entries */
function definitions(entries) {
  return html(
    'dl',
    {},
    ...entries
      .filter(([, text]) => text)
      .flatMap(([term, text]) => [html('dt', {}, term), html('dd', {}, text)]),
  );
}

/** @param {import('./data.js').Run} run */
function thinningText({keptRows, recordedRows}) {
  if (keptRows === recordedRows) return '';
  return `To fit the page, the samples were thinned to ${shareText(keptRows, recordedRows)} of their number. Each thread's total is exact; the figures for functions and ranges are estimates.`;
}

/** @param {import('./data.js').Run} run */
function runDetails(run) {
  const used = run.events.filter(({quality}) => quality);
  return definitions([
    ['Input', run.name],
    ['Command', run.command],
    [
      'Recorded',
      [run.startedMs > 0 ? new Date(run.startedMs).toLocaleString() : '', run.host, run.kernel]
        .filter(Boolean)
        .join(', '),
    ],
    ['Labels', run.labels.join(', ')],
    ['Totals', run.totals],
    [
      'Quality',
      used.map(({name, quality}) => (used.length > 1 ? `${name}: ${quality}` : quality)).join('\n'),
    ],
    ['Thinned', thinningText(run)],
    ['Notes', run.notes.join('\n')],
    ['Remedies', run.remedies],
  ]);
}

export class Header {
  events = html('select', {id: 'event', 'aria-label': 'Event'});
  sides = html('div', {class: 'segments', role: 'group', 'aria-label': 'Profile'});
  keys = dialogOf('keys', 'Keys', definitions(KEYS));

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    const {runs, settings} = model.data;
    const title =
      settings.title ||
      (runs.length > 1 ? `${runs[0].name} → ${runs[1].name}` : runs[0].command || runs[0].name);
    document.title = `${title.slice(0, 100)} - scorch`;
    this.details = dialogOf('details', 'Details', ...runs.map(runDetails));
    this.events.addEventListener('change', () => model.set({event: this.events.value, wait: ''}));
    for (const side of runs.length > 1 ? ['before', 'after', 'change'] : []) {
      const caption = side[0].toUpperCase() + side.slice(1);
      this.sides.append(
        button(caption, {value: side}, () => model.set({side, time: '', span: '', threads: '', wait: ''})),
      );
    }
    this.sides.hidden = runs.length < 2;
    this.quality = html('span', {id: 'quality'});
    const open = button('Details', {id: 'open-details', title: 'Totals, quality and remedies (d)'}, () =>
      this.details.showModal(),
    );
    open.classList.toggle(
      'flagged',
      runs.some(({notes, remedies}) => notes.length > 0 || remedies),
    );
    const help = button('?', {title: 'Keys (?)', 'aria-label': 'Keys'}, () => this.keys.showModal());
    const bar = html(
      'div',
      {class: 'bar-line'},
      html('span', {id: 'brand'}, 'scorch'),
      html('h1', {title}, title.slice(0, 1000)),
      this.quality,
      this.sides,
      this.events,
      open,
      help,
    );
    const thinned = runs
      .map(thinningText)
      .filter(Boolean)
      .map((text) => html('p', {id: 'thinned'}, text));
    this.element = html('header', {id: 'top'}, bar, ...thinned, this.details, this.keys);
  }

  update() {
    const {model, events} = this;
    const {run, series, isComparing} = model;
    model.keep('events', [run], () => {
      events.replaceChildren(
        ...run.series
          .filter(({length}) => length > 0)
          .map(({name, title}) => html('option', {value: name}, title)),
      );
    });
    events.value = series.name;
    events.hidden = isComparing || events.length < 2;
    this.quality.textContent = isComparing ? '' : series.quality.split(', ').slice(0, 2).join(', ');
    for (const side of this.sides.children) {
      side.setAttribute(
        'aria-pressed',
        String(side.getAttribute('value') === (isComparing ? 'change' : model.fields.side)),
      );
    }
  }
}
