// The example profiles of make_examples.cpp, and ways to compare the explorer's figures with the terminal's.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {dirname, join} from 'node:path';
import {afterEach} from 'node:test';
import {pathToFileURL} from 'node:url';
import {shareText, weightCell, weightText} from '../../exporters/web/words.js';
import {page, surprises, text} from './browser.js';
import {folder, json, scorch} from './support.js';

/** @typedef {{name: string, self: number, total: number, depth: number}} Row */

afterEach(() => assert.deepEqual(surprises.splice(0), []));
execFileSync(join(dirname(process.env.SCORCH ?? ''), 'tests/js/make_examples'), {cwd: folder});
export const SERVICE = scorch('service.html', 'view', '-i', 'service.data', '--with-source');
export const TIME = {unit: 'nanoseconds', scale: 1};
await page.setViewport({width: 1400, height: 1000});

/** @param {string} path */
export async function open(path, address = '') {
  const url = pathToFileURL(path).href;
  if (page.url().split('#')[0] !== url) await page.goto(url);
  await page.waitForSelector('#amount b, #amount:not(:empty)');
  await page.evaluate((address) => {
    history.replaceState(null, '', `#${address}`);
    dispatchEvent(new Event('hashchange'));
  }, address);
}

/** @param {string} key */
export const field = (key) =>
  page.evaluate((key) => new URLSearchParams(location.hash.slice(1)).get(key) ?? '', key);

/** @param {string[]} words */
export const report = (...words) => json('report', '-i', 'service.data', ...words);

/** The words in each row. @param {string} selector */
export const rowsOf = (selector) =>
  page.$$eval(`${selector}:not(.head)`, (rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent ?? '')),
  );

/** Checks the total and every row of the table of functions. @param {string[]} filters */
export async function expectTableOf(...filters) {
  const {selected, rows} = report(...filters);
  const measure = {unit: selected.unit, scale: 1};
  const cell = (/** @type {number} */ weight) =>
    weight ? weightCell(measure, weight) + shareText(weight, selected.total) : '';
  const wanted = rows.map((/** @type {Row} */ {name, self, total}) => [cell(self), cell(total), name]);
  assert.equal(await text('#amount b'), weightText(measure, selected.total), String(filters));
  assert.deepEqual(
    (await rowsOf('#functions .row')).map((row) => row.slice(0, 3)),
    wanted,
    String(filters),
  );
}

/** Checks each named box of a graph against `report --tree`, summed over its threads. @param {string[]} words */
export async function expectGraphOf(...words) {
  const isInverted = words.includes('--inverted');
  const {tree, selected} = report('--tree', '--min-percent', '0', ...words);
  /** @type {Map<string, number>} */
  const totals = new Map();
  /** @type {string[]} */
  const path = [];
  for (const {name, depth, total} of /** @type {Row[]} */ (tree)) {
    path.splice(depth, Infinity, name);
    const key = path.slice(isInverted ? 0 : 1).join(';');
    totals.set(key, (totals.get(key) ?? 0) + total);
  }
  const read = await page.$$eval('#flame .box rect', (rects) =>
    rects.map((rect) => {
      const {x, y, width} = rect.getBoundingClientRect();
      rect.dispatchEvent(
        new MouseEvent('mousemove', {bubbles: true, clientX: x + width / 2, clientY: y + 5}),
      );
      const [name, figures] = [...(document.querySelector('#tooltip')?.children ?? [])].map(
        (line) => line.textContent ?? '',
      );
      return {name, figures, y, width};
    }),
  );
  assert.ok(read.length > 3);
  for (const {name, figures, y, width} of read.slice(1)) {
    path.splice(Math.round(Math.abs(y - read[0].y) / 17) - 1, Infinity, name);
    const total = totals.get(path.join(';')) ?? NaN;
    assert.match(
      figures,
      new RegExp(`^${weightText(TIME, total)}, .* ${shareText(total, selected.total)} of the selection`),
      name,
    );
    assert.ok(Math.abs(width / read[0].width - total / selected.total) < 0.002, name);
  }
}

/** A point on the track of that name, at a share of the timeline's width. @param {string} name @param {number} share */
export async function trackPoint(name, share) {
  return page.evaluate(
    (name, share) => {
      const label = [...document.querySelectorAll('.track')].find(
        (track) => track.getAttribute('title') === name,
      );
      const [line, axis] = [label, document.querySelector('#lines .axis')].map(
        (part) => part?.getBoundingClientRect() ?? new DOMRect(),
      );
      return /** @type {const} */ ([
        Math.round(axis.x + share * axis.width),
        Math.round(line.y + line.height / 2),
      ]);
    },
    name,
    share,
  );
}

/** @param {string} name @param {number} from @param {number} until */
export async function drag(name, from, until) {
  await page.mouse.move(...(await trackPoint(name, from)));
  await page.mouse.down();
  await page.mouse.move(...(await trackPoint(name, until)), {steps: 2});
  await page.mouse.up();
}
