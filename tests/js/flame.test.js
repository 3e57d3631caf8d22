import assert from 'node:assert/strict';
import {statSync} from 'node:fs';
import {afterEach, test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {
  boxes,
  browser,
  clickBox,
  count,
  hover,
  page,
  press,
  search,
  surprises,
  text,
  until,
} from './browser.js';
import {SHOP, scorch, write} from './support.js';

afterEach(() => assert.deepEqual(surprises.splice(0), []));

let files = 0;
/** @param {string[]} words */
async function open(...words) {
  const path = scorch(`${files++}.svg`, ...words);
  await page.goto(pathToFileURL(path).href);
  await page.waitForSelector('#frames rect');
  return path;
}

/** @param {string} name */
const percentOfView = async (name) =>
  Math.round((100 * (await boxes(name))[0].width) / (await boxes('all'))[0].width);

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
  for (const undo of [
    () => page.evaluate(() => history.back()),
    () => clickBox('all'),
    () => page.click('#reset'),
  ]) {
    await clickBox('checkout');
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
  assert.equal(await count('#frames .match'), 2);
  assert.match(await search('WRITE'), /Matched 0.00%/);
  assert.match(await search('checkout(Cart&)'), /Matched 50.00%/);
  assert.match(await search('tax(i'), /Matched 40.00%/);
  await clickBox('checkout');
  await page.reload();
  await page.waitForSelector('#frames rect');
  assert.equal(await text('#matched'), 'Matched 80.00% of the view (40.0 ms)');
  await page.keyboard.press('Escape');
  assert.equal(await count('#frames .match'), 0);
  assert.equal(await page.evaluate(() => location.hash), '');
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
  assert.match(await text('header'), /90 samples, 95.6% complete[^]*wall-time[^]*kernel/);
});

test('the picture follows the width of the window', async () => {
  await open('flame', '-i', SHOP);
  await page.setViewport({width: 1700, height: 700});
  await page.waitForFunction(
    () => Number(document.querySelector('#frames rect')?.getAttribute('width')) > 1600,
  );
  await page.setViewport({width: 1200, height: 700});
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
  const lines = names.map((name) => `${name} 1\n`).join('') + 'bad\xff\x1b[31m 1\n';
  await open('flame', '-i', write('hostile.folded', Buffer.from(lines, 'latin1')), '--title', names.join(''));
  for (const name of names) assert.equal((await hover(name.slice(0, 9))).split('\n')[0], name);
  assert.match(await hover('bad'), /^bad\ufffd\\x1b\[31m\n/);
  assert.equal(await text('h1'), names.join(''));
});

test('a stack 20,000 deep shows its root and its leaves at once', async () => {
  const stack = `main${';recurse'.repeat(20000)}`;
  await open('flame', '-i', write('deep.folded', `${stack};left 3\n${stack};right 1\n`));
  for (const name of ['main', 'left']) assert.match(await hover(name), new RegExp(`^${name}`));
  await clickBox('19,975 rows folded');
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
  const crowds = await page.$eval('.crowds', (path) => ({width: path.getBoundingClientRect().width}));
  assert.ok(crowds.width >= (await boxes('main'))[0].width, 'main must not look like a leaf');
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

test('a diff gives the matches before and after, and its widths are the sums that its header says', async () => {
  const before = write('before.folded', 'main;a;hot 3000\nmain;b;hot 1000\nmain;rest 1000\n');
  await open('diff', before, write('after.folded', 'main;a;cold 3000\nmain;b;hot 2000\n'));
  assert.equal(
    await search('hot'),
    'Matched 4,000 samples before, 2,000 samples after: -2,000 samples (-50.00%)',
  );
  assert.match(await text('header'), /width is its weight before plus its weight after/);
  assert.deepEqual([await percentOfView('b'), await percentOfView('rest')], [30, 10]);
});

test('text finds what it shows, and a pattern is said to be one', async () => {
  const long = `${'clang::detail::'.repeat(20)}Visitor<int, long>::traverse_declarations(clang::Sema&)`;
  const lines = [
    '[cut];wait;[waiting] 10',
    'Vec::operator[](int) 20',
    `${long} 14`,
    'clang::Sema::act(int) 24',
    'put(a*) 32',
  ];
  await open('flame', '-i', write('names.folded', `${lines.join('\n')}\n`));
  const caption = await page.$$eval(
    '#frames text',
    (all) => all.find((one) => one.textContent?.includes('traverse'))?.textContent,
  );
  const shares = {
    '[waiting]': 10,
    '[cut]': 10,
    '[unsampled]': 0,
    'operator[]': 20,
    Sema: 24,
    'put(a*)': 32,
    [caption ?? '']: 14,
  };
  for (const [term, share] of Object.entries(shares)) {
    assert.match(await search(term), new RegExp(`^Matched ${share}.00%`), term);
    assert.equal(await text('#reading'), '', term);
  }
  assert.match(await search('(.*::)*act$'), /^Matched 24.00%/);
  assert.equal(await text('#reading'), 'as a pattern');
});

test('a matching caller still counts after a zoom past it', async () => {
  await open('flame', '-i', SHOP);
  await clickBox('add_tax');
  assert.equal(await search('checkout'), 'Matched 100.00% of the view (40.0 ms)');
});

test('an address means the same function in a picture drawn again, or says that it is gone', async () => {
  await open('flame', '-i', write('first.folded', 'main;parse;lex 5\nmain;run 5\n'));
  await clickBox('parse');
  const hash = await page.evaluate(() => location.hash);
  for (const [stacks, width] of [
    ['main;init 9\nmain;parse;lex 1\n', 100],
    ['main;init 9\nmain;lex 1\n', 10],
  ]) {
    await page.goto(
      pathToFileURL(scorch(`${files++}.svg`, 'flame', '-i', write('later.folded', String(stacks)))).href +
        hash,
    );
    await page.waitForSelector('#frames rect');
    assert.equal(await percentOfView('lex'), width);
  }
  assert.match(await text('#notice'), /does not have/);
});

test('an address tells two calls in a chart apart', async () => {
  await open('flame', '-i', SHOP, '--chart');
  const [, second] = await boxes('checkout');
  await page.mouse.click(second.x + 5, second.y + 5);
  const before = await hover('checkout');
  await page.reload();
  await page.waitForSelector('#frames rect');
  assert.equal(await hover('checkout'), before);
});

test('the tooltip follows what scrolls under the pointer', async () => {
  const stack = Array.from({length: 90}, (_, depth) => `level${depth}_`).join(';');
  await open('flame', '--icicle', '-i', write('tall.folded', `${stack} 1\n`));
  await hover('level5_');
  await page.$eval('.pane', (pane) => pane.scrollBy(0, 10 * 17));
  await until('#tooltip b', 'level15_');
});

test('the keyboard reads, zooms and steps through matches', async () => {
  await open('flame', '-i', write('keys.folded', 'main;a;x 20\nmain;b;x 50\nmain;c 30\nmain;d;x 0.001\n'));
  await press('ArrowUp', 'ArrowUp');
  assert.match(await text('#tooltip'), /^b\s+50 samples/);
  assert.notEqual(await page.$eval('.cursor', (mark) => getComputedStyle(mark).stroke), 'none');
  await press('ArrowLeft', 'Enter');
  assert.equal(await percentOfView('x'), 100);
  await press('Backspace');
  assert.equal(await percentOfView('c'), 30);
  await search('x');
  for (const [index, weight] of ['50', '20', '0.001'].entries()) {
    await press('Enter');
    assert.equal(await text('#position'), `${index + 1} of 3 boxes`);
    assert.match(await text('#tooltip'), new RegExp(`^x\\s+${weight} samples`));
  }
});

test('without scripts, the still picture has the same boxes', async () => {
  const still = await browser.newPage();
  await still.setJavaScriptEnabled(false);
  await still.goto(pathToFileURL(scorch('still.svg', 'flame', '-i', SHOP)).href);
  const widthOf = async (/** @type {string} */ name) => (await boxes(name, '#still', still))[0].width;
  assert.equal(Math.round((100 * (await widthOf('add_tax(int)'))) / (await widthOf('all'))), 40);
});
