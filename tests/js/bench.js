// Usage: node bench.js PAGE.html [FILE_FOR_SPEEDSCOPE]   Prints seconds as JSON, for scripts/bench.

import {pathToFileURL} from 'node:url';
import {launch} from './launch.js';

const PATIENCE_MS = 30_000;
const [explorer, theirFile] = process.argv.slice(2);

/** @param {number[]} values */
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

/** In a browser of its own. @template T @param {(page: import('puppeteer-core').Page) => Promise<T>} use */
async function inNewPage(use) {
  const browser = await launch(process.env.TEST_BROWSER ?? '/usr/bin/chromium');
  try {
    const page = await browser.newPage();
    await page.setViewport({width: 1400, height: 900});
    page.setDefaultTimeout(PATIENCE_MS);
    // A new browser is busy with itself for a moment.
    await new Promise((resolve) => setTimeout(resolve, 1500));
    return await use(page);
  } finally {
    await browser.close();
  }
}

/** Until the next frame has been painted. @param {import('puppeteer-core').Page} page @param {() => Promise<unknown>} act */
async function secondsFor(page, act) {
  const start = performance.now();
  await act();
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  return (performance.now() - start) / 1000;
}

/** Selects a range, and gives the seconds until it is painted. @param {string} address */
async function redraw(address) {
  history.replaceState(null, '', address);
  const start = performance.now();
  dispatchEvent(new Event('hashchange'));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return (performance.now() - start) / 1000;
}

const ours = await inNewPage(async (page) => {
  const open = await secondsFor(page, async () => {
    await page.goto(pathToFileURL(explorer).href);
    await page.waitForSelector('#flame rect');
  });
  const length = await page.$$eval('#lines .axis span', (ticks) =>
    parseFloat(ticks[ticks.length - 1].textContent ?? ''),
  );
  /** @type {Record<string, number>} */
  const ranges = {};
  for (const view of ['view=flame', 'view=flame&inverted=yes', 'view=functions', 'view=chart']) {
    const seconds = [];
    await page.evaluate(redraw, `#${view}`);
    // From a tenth of the recording to nine tenths.
    for (let tenths = 1; tenths < 10; tenths++) {
      const from = (length * (10 - tenths)) / 20;
      seconds.push(await page.evaluate(redraw, `#${view}&time=${from},${from + (length * tenths) / 10}`));
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    ranges[view] = median(seconds);
  }
  return {open, ranges};
});

/** @param {import('puppeteer-core').Page} page */
async function openInSpeedscope(page) {
  await page.goto(new URL('node_modules/speedscope/dist/release/index.html', import.meta.url).href);
  const input = await page.waitForSelector('input[type=file]');
  return secondsFor(page, async () => {
    await input?.uploadFile(theirFile);
    await page.waitForFunction(() => document.body.innerText.includes('Sandwich'), {polling: 20});
  });
}

// Only running out of patience counts as not opening.
const giveUp = (/** @type {Error} */ error) => (error.name === 'TimeoutError' ? null : Promise.reject(error));
const speedscope = theirFile ? await inNewPage(openInSpeedscope).catch(giveUp) : null;
console.log(JSON.stringify({...ours, speedscope}));
