// The chosen function's source, with each line's share of its weight.

import {html} from '../web/dom.js';
import {shareText, weightText} from '../web/words.js';
import {INLINED} from './data.js';
import {barCell} from './table.js';
import {weightUnder} from './weights.js';

/** @typedef {{self: number, total: number, until: number}} LineCost `until` is the end of the last call counted. */

const SOURCE_CONTEXT_LINES = 8;

/**
 * By file and line. As in `annotate`, code inlined into the function is its own, and a stack counts once for a line.
 * @param {import('./model.js').Model} model @param {number} wanted
 */
function lineCosts(model, wanted) {
  const {shape, data} = model;
  const sums = model.sums.width;
  const {end, slotAt, site} = shape.tree;
  /** @type {Map<string, Map<number, LineCost>>} */
  const files = new Map();
  /** @type {(LineCost | undefined)[]} Of each node from a call on: the line that its own time belongs to. */
  let owners;
  for (const call of model.callsOf(wanted)) {
    owners = [];
    for (let node = call; node < end[call];) {
      const weight = sums[slotAt[end[node]]] - sums[slotAt[node]];
      if (weight === 0) {
        node = end[node];
        continue;
      }
      const {fn, file, line, flags} = data.sites[site[node]];
      let owner =
        flags & INLINED || shape.shown[node] !== node ? owners[shape.tree.parent[node] - call] : undefined;
      if (fn === wanted && (shape.shown[node] === node || shape.fn[shape.shown[node]] === wanted)) {
        const lines = files.get(file) ?? new Map();
        const cost = lines.get(line) ?? {self: 0, total: 0, until: 0};
        files.set(file, lines.set(line, cost));
        if (cost.until <= node) [cost.total, cost.until] = [cost.total + weight, end[node]];
        owner = cost;
      }
      if (owner) owner.self += sums[slotAt[node + 1]] - sums[slotAt[node]];
      owners[node++ - call] = owner;
    }
  }
  return files;
}

export class SourceView {
  element = html('div', {
    class: 'beside',
    id: 'source',
    tabindex: '0',
    role: 'region',
    'aria-label': 'Source',
  });

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
  }

  /** @param {number} fn */
  update(fn) {
    const {model, element} = this;
    model.keep('source', [model.shape, model.sums, fn], () => {
      const files = lineCosts(model, fn);
      const whole = weightUnder(model.shape.tree, model.sums.width, model.callsOf(fn));
      if ([...files.values()].every((lines) => lines.size === 1 && lines.has(0))) {
        const why =
          whole > 0
            ? 'The profile has no source lines for this function. Its binary had no debug information, or the input keeps none.'
            : 'This function has no samples in the selection.';
        return element.replaceChildren(html('p', {class: 'note'}, why));
      }
      element.replaceChildren(...[...files].map(([file, lines]) => this.listing(file, lines, whole)));
      element.querySelector('.hottest')?.scrollIntoView({block: 'center'});
    });
  }

  /** @param {string} file @param {Map<number, LineCost>} costs @param {number} whole */
  listing(file, costs, whole) {
    const {source} = this.model.run;
    /** @type {Map<number, string>} */
    const texts = new Map();
    const numbers = [...costs.keys()].filter((line) => line > 0).sort((a, b) => a - b);
    const [first, last] = [
      numbers[0] - SOURCE_CONTEXT_LINES,
      numbers[numbers.length - 1] + SOURCE_CONTEXT_LINES,
    ];
    for (const excerpt of source?.excerpts.filter((excerpt) => excerpt.file === file) ?? []) {
      excerpt.lines.forEach(
        (text, index) =>
          excerpt.first + index >= first &&
          excerpt.first + index <= last &&
          texts.set(excerpt.first + index, text),
      );
    }
    const notes = source
      ? source.notes.filter((note) => texts.size === 0 || !note.includes('missing'))
      : ['This file was written without source code. To include it, write it with --with-source.'];
    const section = html(
      'section',
      {},

      ...notes.map((note) => html('p', {class: 'note'}, note.replace('\n', '; '))),
    );
    section.append(
      html(
        'div',
        {class: 'line head'},
        ...['Self', 'With calls', 'Line', file || 'No source file'].map((title) => html('span', {}, title)),
      ),
    );
    const hottest = [...costs.values()].reduce((most, {total}) => Math.max(most, total), 0);
    let previous = 0;
    for (const line of [...new Set([...costs.keys(), ...texts.keys()])].sort((a, b) => a - b)) {
      const {self, total} = costs.get(line) ?? {self: 0, total: 0};
      const share = (/** @type {number} */ weight) =>
        html(
          'span',
          {title: weightText(this.model.series, weight)},
          weight > 0 ? barCell(weight / whole, shareText(weight, whole)) : '',
        );
      const text = line > 0 ? (texts.get(line) ?? '') : '(code that has no line)';
      const row = html(
        'div',
        {class: 'line'},
        share(self),
        share(total),
        html('span', {}, line > 0 ? String(line) : '?'),
        html('code', {}, text),
      );
      row.classList.toggle('after-gap', texts.size > 0 && previous > 0 && line > previous + 1);
      row.classList.toggle('sampled', total > 0);
      row.classList.toggle('hottest', total === hottest);
      section.append(row);
      previous = line;
    }
    return section;
  }
}
