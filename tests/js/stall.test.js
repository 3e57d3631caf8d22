// Records a program that stalls now and then, and finds the cause with nothing but the page.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {test} from 'node:test';
import {fileURLToPath, pathToFileURL} from 'node:url';
import {page, text} from './browser.js';
import {folder, scorch} from './support.js';

/** The longest stretch of the timeline in which every worker's track is blank. */
function findStall() {
  const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector('#tracks canvas'));
  const {left, top} = canvas.getBoundingClientRect();
  const workers = [...document.querySelectorAll('.track[title^=worker]')].map((label) =>
    label.getBoundingClientRect(),
  );
  const pixels = workers.map(
    ({bottom}) => canvas.getContext('2d')?.getImageData(0, bottom - top - 3, canvas.width, 1).data ?? [],
  );
  const isBlank = (/** @type {number} */ x) => pixels.every((row) => row[4 * x + 3] === 0);
  let longest = {from: 0, until: 0};
  for (let x = 0, from = 0; x < canvas.width; x++) {
    if (!isBlank(x)) from = x + 1;
    else if (x - from > longest.until - longest.from) longest = {from, until: x};
  }
  return {from: left + longest.from, until: left + longest.until, y: workers[0].top + 10};
}

test('the timeline shows a stall, and dragging across it names the function that ran', async () => {
  const source = fileURLToPath(new URL('programs/stall.c', import.meta.url));
  execFileSync('cc', ['-O2', '-g', '-pthread', '-D_GNU_SOURCE', source, '-o', 'stall'], {cwd: folder});
  execFileSync(process.env.SCORCH ?? 'scorch', ['record', '--', './stall'], {
    cwd: folder,
    stdio: 'pipe',
  });
  await page.goto(pathToFileURL(scorch('stall.html', 'view', '--with-source', '--no-inline')).href);
  await page.waitForSelector('.track');

  const {from, until, y} = await page.evaluate(findStall);
  assert.ok(until - from > 10, 'the stall must show in the tracks');
  await page.mouse.move(from, y);
  await page.mouse.down();
  await page.mouse.move(until, y);
  await page.mouse.up();
  await page.click('#view-functions');
  const names = await page.$$eval('#functions .row:not(.head) .name', (cells) =>
    cells.map((cell) => cell.textContent),
  );
  assert.equal(names[0], 'rebuild_index');
  await page.click('#functions [title=rebuild_index]');
  await page.click('#to-source');
  assert.match(await text('#source .hottest'), /burn\(200000\)/);
});
