// One page in the browser that tests/js/run chose, and what a reader does on it.

import {after} from 'node:test';
import {launch} from './launch.js';

export const browser = await launch(process.env.TEST_BROWSER ?? '/usr/bin/chromium');
export const page = await browser.newPage();
after(() => browser.close());

/** @type {string[]} Errors, dialogs and anything that the page loads. */
export const surprises = [];
page.on('pageerror', (error) => surprises.push(String(error)));
page.on(
  'request',
  (request) =>
    request.isNavigationRequest() || request.url().startsWith('data:') || surprises.push(request.url()),
);
page.on('dialog', (dialog) => (surprises.push('a dialog'), dialog.dismiss()));

/** @param {string} selector */
export const text = (selector) =>
  page.$eval(selector, (element) => /** @type {HTMLElement} */ (element).innerText);

/** @param {string} selector */
export const count = (selector) => page.$$eval(selector, (elements) => elements.length);

/** Waits for an element to hold some text. @param {string} selector @param {string} wanted */
export function until(selector, wanted) {
  const holds = (/** @type {string} */ selector, /** @type {string} */ wanted) =>
    document.querySelector(selector)?.textContent?.includes(wanted);
  return page.waitForFunction(holds, {polling: 20}, selector, wanted);
}

/** @param {import('puppeteer-core').KeyInput[]} keys */
export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Where the boxes with that caption are. @param {string} name */
export function boxes(name, within = '.frames', where = page) {
  return where.$$eval(
    `${within} g > text`,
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

/** Returns the tooltip. @param {string} name */
export async function hover(name, within = '.frames') {
  const [{x, y}] = await boxes(name, within);
  await page.mouse.move(Math.round(x + 5), Math.round(y + 5));
  return text('#tooltip');
}

/** @param {string} name */
export async function clickBox(name, within = '.frames') {
  await hover(name, within);
  await page.mouse.down();
  await page.mouse.up();
}

/** Returns what the page says about the matches. @param {string} term */
export async function search(term) {
  await page.keyboard.down('Control');
  await press('f');
  await page.keyboard.up('Control');
  await page.keyboard.type(term);
  return text('#matched');
}
