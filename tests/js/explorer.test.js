// Drives each view of the explorer.

import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';
import {growthText, shareText, weightText} from '../../exporters/web/words.js';
import {boxes, clickBox, count, hover, page, press, search, text, until} from './browser.js';
import {
  SERVICE,
  TIME,
  drag,
  expectGraphOf,
  expectTableOf,
  field,
  open,
  report,
  rowsOf,
  trackPoint,
} from './explorer_page.js';
import {folder, json, scorch, write} from './support.js';

/** @typedef {import('./explorer_page.js').Row} Row */

test('the table equals the report, for each part of a selection and each switch', async () => {
  const cases = {
    '': [],
    'time=0.431234,1.46789': ['--time', '0.431234,1.46789'],
    'threads=101,103&time=0.45,0.47': ['--tid', '101,103', '--time', '0.45,0.47'],
    'threads=p100&waiting=no': ['--pid', '100', '--ignore', '[waiting]'],
    'focus=parse&hide=memchr;walk': ['--focus', 'parse', '--ignore', 'memchr', '--ignore', 'walk'],
    'inlined=no&focus=next_token': ['--no-inline', '--focus', 'next_token'],
    'recursion=no&runtime=yes': ['--collapse-recursion', '--runtime-frames'],
    'event=page-faults&time=1,1.7': ['-e', 'page-faults', '--time', '1,1.7'],
    'event=alloc-bytes&time=1,1.7': ['-e', 'alloc-bytes', '--time', '1,1.7'],
  };
  for (const [address, filters] of Object.entries(cases)) {
    await open(SERVICE, `view=functions&${address}`);
    await expectTableOf(...filters);
  }
});

test('the flame graph equals the tree, upright and inverted', async () => {
  await open(SERVICE);
  await expectGraphOf();
  await open(SERVICE, 'threads=101&time=0.1,1.45');
  for (const id of ['#inlined', '#recursion']) await page.click(id);
  const filters = ['--tid', '101', '--time', '0.1,1.45', '--no-inline', '--collapse-recursion'];
  await expectGraphOf(...filters);
  await page.click('#inverted');
  await expectGraphOf('--inverted', ...filters);
});

test('dragging and clicking select, every view follows, and Back, Forward and a reload keep the view', async () => {
  await open(SERVICE, 'view=functions');
  await drag('worker 101', 0.15, 0.6);
  const time = await field('time');
  assert.match(time, /^0\.(29|30?)\d*,1\.(19|20?)\d*$/);
  await page.click('.track[title="worker 102"]');
  await expectTableOf('--time', time, '--tid', '102');
  await page.evaluate(() => history.back());
  await page.waitForSelector('.track[aria-selected=true]', {hidden: true});
  await expectTableOf('--time', time);
  await page.evaluate(() => history.forward());
  await page.waitForSelector('.track[aria-selected=true]');
  await page.reload();
  await page.waitForSelector('#amount b');
  await expectTableOf('--time', time, '--tid', '102');
  await page.select('#event', 'page-faults');
  await expectTableOf('--time', time, '--tid', '102', '-e', 'page-faults');
});

test('a box zooms and chooses its function, which can be focused on or hidden', async () => {
  await open(SERVICE);
  await clickBox('serve');
  await clickBox('walk');
  assert.equal(await field('zoom'), 'serve;walk');
  const {selected, rows} = report();
  const {self, total} = rows.find((/** @type {Row} */ row) => row.name === 'walk');
  const words = (/** @type {number} */ weight) =>
    `${weightText(TIME, weight)} (${shareText(weight, selected.total)})`;
  assert.equal(await text('#figures'), `self ${words(self)}, total ${words(total)}`);
  for (const id of ['#to-functions', '#focus']) await page.click(id);
  await expectTableOf('--focus', 'walk');
  for (const id of ['.chip', '#hide']) await page.click(id);
  await expectTableOf('--ignore', 'walk');
});

test('the table sorts, and callers and calls equal the report', async () => {
  await open(SERVICE, 'view=functions&function=parse&time=0.2,1.3');
  const {callers, callees} = report('--callers', 'parse', '--time', '0.2,1.3');
  for (const [id, rows] of Object.entries({'#callers': callers, '#callees': callees})) {
    assert.ok(rows.length > 0);
    for (const {name, total} of rows)
      assert.match(await hover(name, id), new RegExp(`^${name}\\s+${weightText(TIME, total)},`));
  }
  await clickBox('walk', '#callers');
  assert.equal(await text('#chosen'), 'walk');
  await page.click('[data-key=name]');
  const names = (await rowsOf('#functions .row')).map((row) => row[2]);
  assert.deepEqual(names, [...names].sort());
});

test("source has each line's share, stays text, and is shared only when asked for", async () => {
  await open(SERVICE, 'view=source&function=parse&threads=101');
  const weightOf = (/** @type {string} */ by, /** @type {string} */ name) =>
    report('--by', by, '--tid', '101', '--no-inline').rows.find(
      (/** @type {Row} */ row) => row.name === name,
    );
  const [whole, lines] = [weightOf('function', 'parse').total, await rowsOf('#source .line')];
  for (const line of ['12', '13']) {
    const {self, total} = weightOf('line', `service.c:${line}`);
    const wanted = [
      shareText(self, whole),
      shareText(total, whole),
      line,
      `secret_line(${line}); // </script><b>`,
    ];
    assert.deepEqual(
      lines.find((row) => row[2] === line),
      wanted,
    );
  }
  await open(scorch('bare.html', 'flame', '-i', 'service.data'), 'view=source&function=parse');
  assert.match(await text('#source'), /--with-source[^]*12[^]*13/);
  assert.doesNotMatch(await text('#source'), /secret_line/);
});

test('the chart lays stacks along its axis, and a box selects its times', async () => {
  await open(SERVICE, 'view=chart&threads=103&time=0.3,1.1');
  const [[root], calls] = [await boxes('compactor', '#chart'), await boxes('compact', '#chart')];
  const starts = calls.slice(1).map(({x}) => (0.3 + (0.8 * (x - root.x)) / root.width).toFixed(2));
  assert.deepEqual(starts, ['0.40', '0.90']);
  assert.match(await text('#chart .axis'), /0\.40? s/);
  await page.mouse.move(Math.round(calls[1].x + 5), Math.round(calls[1].y + 5));
  const tip = await text('#tooltip');
  await page.mouse.click(Math.round(calls[1].x + 5), Math.round(calls[1].y + 5));
  const {total} = report('--tid', '103', '--time', await field('time'), '--focus', '^compact$').selected;
  assert.match(tip, new RegExp(`^compact\\s+${weightText(TIME, total)}`));
  assert.equal(total, 100e6);
});

test('a search gives its share, counts its matches and steps through them', async () => {
  await open(SERVICE, 'time=0,1');
  const [matched, whole] = [['--focus', 'parse'], []].map(
    (words) => report('--time', '0,1', ...words).selected.total,
  );
  assert.equal(
    await search('parse'),
    `Matched ${shareText(matched, whole)} of the selection (${weightText(TIME, matched)})`,
  );
  await press('Enter', 'Enter');
  assert.equal(await text('#position'), '2 of 2 boxes');
  assert.match(await text('#tooltip'), /^parse/);
  await page.click('#view-functions');
  await search('^mem');
  await press('Enter');
  assert.deepEqual([await text('#reading'), await count('#functions .row:not(.head)')], ['as a pattern', 2]);
  assert.equal(await text('#position'), '2 of 2 functions');
});

test('the keyboard alone selects, zooms and reads, with a visible focus', async () => {
  await open(SERVICE);
  await page.reload();
  await page.waitForSelector('#amount b');
  await press('t', 'ArrowDown', 'ArrowDown', 'Enter', 'ArrowRight', 'ArrowRight');
  assert.equal(await page.$eval('#track-cursor', (label) => getComputedStyle(label).outlineStyle), 'solid');
  await press('v', 'ArrowUp', 'Enter');
  assert.match(await text('#tooltip'), /^serve/);
  assert.equal(await field('zoom'), 'serve');
  await press('3', 'v', 'ArrowDown');
  await expectTableOf('--tid', '101', '--time', await field('time'));
  assert.equal(await text('#chosen'), await text('#functions [aria-selected=true] .name'));
  await press('d');
  assert.match(await text('#details'), /wall-time 2.00 s[^]*100% complete stacks[^]*and its remedy/);
  await press('Escape', 'Escape');
  await expectTableOf();
});

test('a comparison equals diff, noise included', async () => {
  scorch('both.data', 'merge', 'service.data', 'again.data');
  for (const words of [
    ['service.data', 'slower.data'],
    ['both.data', 'slower.data'],
    ['service.data', 'slower.data', '--normalize'],
  ]) {
    const path = scorch(`${words.join('')}.html`, 'diff', ...words);
    for (const [address, filters] of Object.entries({'': [], '&hide=take_lock': ['--ignore', 'take_lock']})) {
      const {rows, total, normalized} = json('diff', ...words, ...filters);
      await open(path, `view=functions${address}`);
      const amount = (/** @type {number} */ weight) =>
        normalized ? shareText(weight, total.before) : weightText(TIME, weight);
      const change = (/** @type {any} */ {before, after, within_noise}) =>
        before === after
          ? '0'
          : `${within_noise ? '~' : ''}${after > before ? '+' : '-'}${amount(Math.abs(after - before))}`;
      const wanted = rows.map((/** @type {any} */ row) => [
        ...[row.self.before, row.self.after].map((weight) => (weight ? amount(weight) : '')),
        change(row.self),
        change(row.total),
        row.name,
      ]);
      assert.deepEqual(
        (await rowsOf('#functions .row')).map((row) => row.slice(0, 5)).sort(),
        wanted.sort(),
        String(words),
      );
      if (!normalized) assert.match(await text('#amount'), new RegExp(`noise of ${amount(total.noise)}:`));
    }
  }
  await open(scorch('diff.html', 'diff', 'service.data', 'slower.data'));
  assert.ok((await hover('compact')).endsWith(`${growthText(TIME, 400e6, 1000e6)}: grew`));
  for (const id of ['[value=before]', '#view-functions']) await page.click(id);
  await expectTableOf();
});

test('a wait gives its kind and its waker, and leads to what ran meanwhile', async () => {
  await open(SERVICE);
  await page.mouse.click(...(await trackPoint('worker 101', 0.475)));
  assert.match(
    await text('#wait'),
    /Waited 100.0 ms: lock[^]*worker 101, from 0.900 s[^]*Ended by compactor 103/,
  );
  assert.deepEqual(
    [await text('#waiter .place span'), await text('#waker .place span')],
    ['take_lock', 'compact'],
  );
  for (const id of ['#during-wait', '#view-functions']) await page.click(id);
  await expectTableOf('--tid', '103', '--time', await field('time'));
});

test('the places where threads waited equal the report, and each lists its waits', async () => {
  await open(SERVICE, 'view=waits&time=0,0.95');
  const wanted = report('--waits', '--time', '0,0.95').waits.map((/** @type {any} */ row) => [
    weightText(TIME, row.total),
    String(row.count),
    weightText(TIME, row.longest),
    row.kind,
    row.function,
  ]);
  assert.deepEqual(await rowsOf('#places .row'), wanted);
  await press('v', 'End');
  assert.deepEqual((await rowsOf('#waits .row'))[0], [
    '100.0 ms',
    '0.400 s',
    'worker 101',
    'compact in compactor 103',
  ]);
});

test('a range of allocations says how much is still live at its end', async () => {
  await open(SERVICE, 'event=alloc-bytes&time=0.5,1');
  const bytes = async (/** @type {string} */ selector) =>
    (await text(selector)).match(/[\d.]+ [kM]B/)?.[0] ?? '';
  const [allocated, live] = [await bytes('#amount'), await bytes('#live')];
  const expected = readFileSync(join(folder, 'live.txt'), 'utf8')
    .split(' ')
    .map((size) => weightText({unit: 'bytes', scale: 1}, Number(size)));
  assert.equal(live, expected[0]);
  assert.notEqual(live, allocated);
  await page.click('#live');
  assert.equal(await bytes('#amount'), live);
  await open(SERVICE, 'event=alloc-bytes&span=0.999999,1.000001');
  assert.equal(await bytes('#memory'), expected[1]);
});

test('a build shows its steps as a tree, and how long it ran serially', async () => {
  await open(scorch('build.html', 'view', '-i', 'build.data'));
  const tracks = await page.$$eval('.track', (all) =>
    all.map((track) => `${parseInt(getComputedStyle(track).paddingLeft)} ${track.firstChild?.textContent}`),
  );
  assert.deepEqual(tracks, ['12 make', '21 cc a.c', '30 cc1 a.c', '21 cc1 b.c', '21 ld app']);
  assert.match(await text('#timeline-key'), /one process at a time: 50\.\d\d%/);
  await page.mouse.move(...(await trackPoint('ld app 13', 0.9)));
  assert.match(await text('#tooltip'), /ran for 500.0 ms, from 1.500 s to 2.000 s\s+in link/);
  assert.match(await text('#steps'), /3 processes, up to 2 at once/);
  const [x] = await trackPoint('ld app 13', 0.6);
  await page.mouse.click(
    x,
    await page.$eval('#steps canvas', (canvas) => Math.round(canvas.getBoundingClientRect().y + 25)),
  );
  assert.equal(await text('.chip'), 'cc1 a.c 14');
});

test('2,000 threads over a day draw only what is in sight, and the busiest is found', async () => {
  await open(scorch('crowd.html', 'view', '-i', 'crowd.data'));
  assert.ok((await count('.track')) < 20);
  assert.match(await text('#lines .axis'), /12:00:00/);
  await page.$eval('#tracks', (list) => list.scrollTo(0, 1e6));
  await until('.labels', '2999');
  await page.click('#order');
  await page.click('.track');
  assert.deepEqual([await field('threads'), (await boxes('rare')).length], ['2500', 1]);
});

test('text without times has its views, and names stay text', async () => {
  const names = ['</script><script>alert(1)', '<img src onerror="alert(1)">', '<!--', '__proto__'];
  const input = write('odd.folded', names.map((name) => `main;${name} 1.5\n`).join(''));
  await open(
    scorch('odd.html', 'view', '-i', input, '--title', names.join('')),
    'view=functions&time=1,2&event=x&zoom=y',
  );
  assert.equal(await text('h1'), names.join(''));
  assert.deepEqual((await rowsOf('#functions .row')).map((row) => row[2]).sort(), [...names, 'main'].sort());
  assert.deepEqual(
    [await text('#amount'), await count('#timeline[hidden], #view-chart[hidden]')],
    ['6 samples', 2],
  );
});

test('nothing sticks out of a window 800 pixels wide', async () => {
  await page.setViewport({width: 800, height: 700});
  for (const view of ['flame', 'chart', 'functions', 'source', 'waits']) {
    await open(SERVICE, `view=${view}&function=parse&time=0.2,1&threads=101&search=parse`);
    const outside = await page.$$eval('button, input, select, output, .pane, .table', (all) =>
      all
        .filter((part) => part.getBoundingClientRect().right > innerWidth)
        .map((part) => part.outerHTML.slice(0, 60)),
    );
    assert.deepEqual(outside, [], view);
  }
});
