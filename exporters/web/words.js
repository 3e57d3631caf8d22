// Puts figures into words, as the terminal's views do.

/**
 * @typedef {object} Measure
 * @property {string} unit "nanoseconds", "bytes", "samples" or an event's name.
 * @property {number} scale What a weight of 1 is, in the unit.
 */

// Making one of these for each number would be most of the time that a table takes.
const GROUPED = new Intl.NumberFormat('en-US', {maximumFractionDigits: 6});

/** @param {number} count @param {string} noun @param {string} plural */
export function countText(count, noun, plural = `${noun}s`) {
  return `${GROUPED.format(count)} ${count === 1 ? noun : plural}`;
}

/** @type {Record<string, [number, number, string][]>} The size, decimals and symbol of each multiple. */
const MULTIPLES = {
  nanoseconds: [
    [1e9, 2, 's'],
    [1e6, 1, 'ms'],
    [1e3, 1, 'us'],
    [1, 0, 'ns'],
  ],
  bytes: [
    [1e9, 2, 'GB'],
    [1e6, 1, 'MB'],
    [1e3, 1, 'kB'],
    [1, 0, 'B'],
  ],
};

/** @param {Measure} measure @param {number} weight */
export function weightText({unit, scale}, weight) {
  const value = weight * scale;
  if (!Object.hasOwn(MULTIPLES, unit)) return countText(value, unit === 'samples' ? 'sample' : unit, unit);
  const [size, decimals, symbol] = MULTIPLES[unit].find(([size]) => value >= size) ?? MULTIPLES[unit][3];
  return `${(value / size).toFixed(decimals)} ${symbol}`;
}

/** For a column of figures, where a count needs no unit. @param {Measure} measure @param {number} weight */
export function weightCell(measure, weight) {
  return Object.hasOwn(MULTIPLES, measure.unit)
    ? weightText(measure, weight)
    : GROUPED.format(weight * measure.scale);
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
  return weightText({unit: 'nanoseconds', scale: 1}, nanoseconds);
}

/** @param {number} part @param {number} whole */
export function shareText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.005 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

/** "+2.0 ms (+20.00%)" @param {Measure} measure @param {number} before @param {number} after */
export function growthText(measure, before, after) {
  const sign = after < before ? '-' : '+';
  const change = Math.abs(after - before);
  return `${sign}${weightText(measure, change)}${before > 0 ? ` (${sign}${shareText(change, before)})` : ''}`;
}

/** @param {Measure} measure @param {number} before @param {number} after */
export function sidesText(measure, before, after) {
  return `${weightText(measure, before)} before, ${weightText(measure, after)} after`;
}

/** "user, in /bin/app" and "app.c:12". @param {import('./layout.js').Label} label */
export function placeLines({category, module, file, line}) {
  return [
    module ? `${category}, in ${module}` : category,
    ...(file ? [line > 0 ? `${file}:${line}` : file] : []),
  ];
}
