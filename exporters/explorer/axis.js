// A time axis, in seconds from the start of the recording.

import {html} from '../web/dom.js';

const LEAST_TICK_PIXELS = 80;
const SECOND = 1e9;
const LONG_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600].map(
  (seconds) => seconds * SECOND,
);

/** "1.25 s", or past ten minutes "1:02:03". @param {number} time @param {number} step The smallest difference to show. */
export function momentText(time, step) {
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step / SECOND) - 1e-9), 0), 6);
  const seconds = Number((time / SECOND).toFixed(decimals));
  if (seconds < 600 && step < 60 * SECOND) return `${seconds.toFixed(decimals)} s`;
  const minutes = String(Math.floor(seconds / 60) % 60).padStart(2, '0');
  return `${Math.floor(seconds / 3600)}:${minutes}:${seconds % 60 < 10 ? '0' : ''}${(seconds % 60).toFixed(decimals)}`;
}

/** @param {import('./weights.js').Span} span @param {number} pixels */
export function axisTicks({from, until}, pixels) {
  const least = Math.max(((until - from) * LEAST_TICK_PIXELS) / Math.max(pixels, 1), 1000);
  const power = 10 ** Math.floor(Math.log10(least));
  const round = [1, 2, 5, 10].map((factor) => factor * power);
  const step = [...(least > 10 * SECOND ? LONG_STEPS : []), ...round].find((step) => step >= least) ?? least;
  const ticks = [];
  for (let count = Math.ceil(from / step); count * step < until - least * 0.6; count++) {
    const tick = html('span', {}, momentText(count * step, step));
    tick.style.left = `${(100 * (count * step - from)) / (until - from)}%`;
    ticks.push(tick);
  }
  return ticks;
}
