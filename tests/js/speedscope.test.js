import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {test} from 'node:test';
import {Ajv} from 'ajv';
import {page} from './browser.js';
import {SHOP, scorch, write} from './support.js';

const release = new URL('node_modules/speedscope/dist/release/', import.meta.url);

/** @param {string | URL} path */
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** The cells of the function with the most self time, in the Sandwich view. @param {string} path */
async function hottestRow(path) {
  await page.goto(new URL('index.html', release).href);
  await (await page.waitForSelector('input[type=file]'))?.uploadFile(path);
  await page.locator('::-p-text(Sandwich)').click();
  const firstRow = () =>
    [...document.querySelectorAll('tr')].find((row) => row.innerText.includes('%'))?.innerText;
  const row = (await (await page.waitForFunction(firstRow)).jsonValue()) ?? '';
  return row.split('\t').map((cell) => cell.trim());
}

test('the file follows the schema', () => {
  const validate = new Ajv({strict: false}).compile(readJson(new URL('file-format-schema.json', release)));
  for (const input of [SHOP, write('fractions.folded', 'a;b 0.5\nc 2\n')]) {
    const file = readJson(scorch('out.json', 'export', '-i', input, '--format', 'speedscope'));
    assert.ok(validate(file), JSON.stringify(validate.errors));
  }
  assert.ok(!validate({profiles: []}));
});

test('speedscope shows the hottest function of its own format, in true time', async () => {
  const row = await hottestRow(
    scorch('shop.speedscope.json', 'export', '-i', SHOP, '--format', 'speedscope'),
  );
  assert.deepEqual(row, ['40.00ms (53%)', '40.00ms (53%)', 'add_tax(int)']);
});

test('speedscope reads perf script and folded text', async () => {
  assert.equal(
    (await hottestRow(scorch('out.txt', 'script', '-i', SHOP, '--time', '0.001,')))[2],
    'add_tax(int)',
  );
  assert.equal(
    (await hottestRow(scorch('folded.txt', 'export', '-i', SHOP, '--format', 'folded')))[2],
    'add_tax(int)',
  );
});
