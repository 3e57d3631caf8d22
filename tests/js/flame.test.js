import assert from 'node:assert/strict';
import {statSync} from 'node:fs';
import {after, afterEach, test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {SHOP, openBrowser, scorch, write} from './support.js';

const {browser, page} = await openBrowser();
after(() => browser.close());

/** @type {string[]} */
const surprises = [];
page.on('pageerror', (error) => surprises.push(error.message));
page.on('request', (request) => request.isNavigationRequest() || surprises.push(request.url()));
page.on('dialog', (dialog) => (surprises.push('a dialog'), dialog.dismiss()));
afterEach(() => assert.deepEqual(surprises.splice(0), []));

let files = 0;
/** @param {string[]} words */
async function open(...words) {
  const path = scorch(`${files++}.svg`, ...words);
  await page.goto(pathToFileURL(path).href);
  await page.waitForSelector('#frames rect');
  return path;
}

/** Where the boxes with that caption are. @param {string} name */
function boxes(name) {
  return page.$$eval(
    '#frames text',
    (texts, name) =>
      texts
        .filter((text) => text.textContent?.startsWith(name))
        .map((text) => {
          const {x, y, width} = /** @type {Element} */ (text.previousElementSibling).getBoundingClientRect();
          return {x, y, width};
        }),
    name,
  );
}

/** @param {string} name */
const percentOfView = async (name) =>
  Math.round((100 * (await boxes(name))[0].width) / (await boxes('all'))[0].width);

/** Returns the tooltip. @param {string} name */
async function hover(name) {
  const [{x, y}] = await boxes(name);
  await page.mouse.move(x + 5, y + 5);
  return page.locator('#tooltip').innerText();
}

/** @param {string} name */
async function click(name) {
  await hover(name);
  await page.mouse.down();
  await page.mouse.up();
}

/** Returns what the page says about the matches. @param {string} term */
async function search(term) {
  await page.keyboard.press('Control+f');
  await page.keyboard.insertText(term);
  return page.locator('#matched').innerText();
}

test('a narrow box keeps the type and name of a Rust method', async () => {
  const names = [
    '<alloc::collections::btree::Map<K, V> as core::ops::drop::Drop>::drop',
    'core::cmp::impls::inner::<impl core::cmp::PartialOrd for usize>::compare',
    'std::panicking::catch_unwind_call::<std::rt::lang_start::{closure#0}>',
  ];
  await open('flame', '-i', write('rust.folded', `${names.map((name) => `${name} 12\n`).join('')}rest 64\n`));
  for (const caption of ['btree::Map<>::drop', 'usize::compare', 'catch_unwind_call']) {
    assert.equal((await boxes(caption)).length, 1, caption);
  }
});

test('a click zooms, and Back, an ancestor and Reset each undo it', async () => {
  await open('flame', '-i', SHOP);
  assert.equal(await percentOfView('add_tax'), 40);
  for (const undo of [() => page.goBack(), () => click('all'), () => page.click('#reset')]) {
    await click('checkout');
    assert.equal(await percentOfView('add_tax'), 80);
    assert.deepEqual(await boxes('save'), []);
    await undo();
    await page.waitForSelector('#reset:disabled');
    assert.equal(await percentOfView('add_tax'), 40);
  }
});

test('a search counts each stack once, as a share of the view, and the address keeps it', async () => {
  await open('flame', '-i', SHOP);
  assert.equal(await search('write$'), 'Matched 20.00% of the view (20.0 ms)');
  assert.equal(await page.locator('#frames .match').count(), 2);
  assert.match(await search('WRITE'), /Matched 0.00%/);
  assert.match(await search('checkout(Cart&)'), /Matched 50.00%/);
  assert.match(await search('tax(i'), /Matched 40.00%/);
  await click('checkout');
  await page.reload();
  await page.waitForSelector('#frames rect');
  assert.equal(await page.locator('#matched').innerText(), 'Matched 80.00% of the view (40.0 ms)');
  await page.keyboard.press('Escape');
  assert.equal(await page.locator('#frames .match').count(), 0);
  assert.equal(new URL(page.url()).hash, '');
});

test('a tooltip has time, samples, share, module and line', async () => {
  await open('flame', '-i', SHOP);
  assert.deepEqual((await hover('add_tax')).split(/\n+/), [
    'add_tax(int)',
    '40.0 ms, 40 samples, 40.00% of all',
    'self 40.0 ms, 40.00%',
    'inlined, in /opt/shop',
    'cart.cpp:12',
  ]);
  assert.match(await hover('[unsam'), /5.0 ms, 0 samples/);
  assert.match(await page.locator('header').innerText(), /90 samples, 95.6% complete[^]*wall-time[^]*kernel/);
});

test('the picture follows the width of the window', async () => {
  await open('flame', '-i', SHOP);
  await page.setViewportSize({width: 1700, height: 700});
  await page.waitForFunction(
    () => Number(document.querySelector('#frames rect')?.getAttribute('width')) > 1600,
  );
  await page.setViewportSize({width: 1200, height: 700});
});

test('icicle, reversed and chart layouts', async () => {
  await open('flame', '-i', SHOP, '--icicle', '--reverse');
  const [[root], [leaf], [caller]] = [await boxes('all'), await boxes('vfs_write'), await boxes('write')];
  assert.ok(root.y < leaf.y && leaf.y < caller.y);
  await open('flame', '-i', SHOP, '--chart');
  const [[first, second], [save]] = [await boxes('checkout'), await boxes('save')];
  assert.ok(first.x < save.x && save.x < second.x);
  assert.match(await hover('save'), /20.0 ms, 20 samples[^]*starts at 0.026 s/);
});

test('hostile names stay text', async () => {
  const names = ['</script><script>alert(1)', ']]>', '<img src onerror="alert(1)">', "'&amp"];
  const text = names.map((name) => `${name} 1\n`).join('') + 'bad\xff\x1b[31m 1\n';
  await open('flame', '-i', write('hostile.folded', Buffer.from(text, 'latin1')), '--title', names.join(''));
  for (const name of names) assert.equal((await hover(name.slice(0, 9))).split('\n')[0], name);
  assert.match(await hover('bad'), /^bad\ufffd\\x1b\[31m\n/);
  assert.equal(await page.locator('h1').innerText(), names.join(''));
});

test('a stack 20,000 deep shows its root and its leaves at once', async () => {
  const stack = `main${';recurse'.repeat(20000)}`;
  await open('flame', '-i', write('deep.folded', `${stack};left 3\n${stack};right 1\n`));
  for (const name of ['main', 'left']) assert.match(await hover(name), new RegExp(`^${name}`));
  await click('19,975 rows folded');
  assert.equal((await boxes('19,875 rows folded')).length, 1);
});

test('search sees frames too narrow to draw, and admits to those that the file left out', async () => {
  const stacks = (/** @type {number} */ count, /** @type {(index: number) => string} */ name) =>
    Array.from(
      {length: count},
      (_, index) => `main;${name(index)};${index % 4 ? 'work' : 'malloc'} 1\n`,
    ).join('');
  await open(
    'flame',
    '-i',
    write(
      'wide.folded',
      stacks(40000, (index) => `f${index}`),
    ),
  );
  assert.equal(await search('malloc'), 'Matched 25.00% of the view (10,000 samples)');
  const crowds = await page.locator('#crowds').boundingBox();
  assert.ok(crowds && crowds.width >= (await boxes('main'))[0].width, 'main must not look like a leaf');
  const noise = (/** @type {number} */ index) =>
    [1, 2, 3].map((n) => Math.sin(index + n / 4).toString(36)).join('');
  const path = await open('flame', '-i', write('huge.folded', stacks(60000, noise)));
  assert.match(await search('malloc'), /^Matched at least/);
  assert.ok(statSync(path).size < 2e6);
});

test('a diff shows what grew and what vanished', async () => {
  await open(
    'diff',
    write('before.folded', 'main;old 3000\nmain;hot 1000\n'),
    write('after.folded', 'main;hot 2000\n'),
  );
  assert.match(await hover('old'), /3,000 samples before, 0 samples after[^]*vanished/);
  assert.match(await hover('hot'), /\+1,000 samples \(\+100.00%\): grew/);
});

test('without scripts, the still picture has the same boxes', async () => {
  const still = await (await browser.newContext({javaScriptEnabled: false, offline: true})).newPage();
  await still.goto(pathToFileURL(scorch('still.svg', 'flame', '-i', SHOP)).href);
  const widthOf = async (/** @type {string} */ name) =>
    (await still.locator(`#still g > text:text-is("${name}")`).locator('..').boundingBox())?.width ?? 0;
  assert.equal(Math.round((100 * (await widthOf('add_tax(int)'))) / (await widthOf('all'))), 40);
});
