// The fields of the address, which together are the view.

export const NOTHING_SELECTED = {
  time: '',
  span: '',
  threads: '',
  focus: '',
  hide: '',
  zoom: '',
  function: '',
  module: '',
  wait: '',
  live: 'no',
};

export const DEFAULT_FIELDS = {
  side: 'change',
  event: '',
  view: 'flame',
  ...NOTHING_SELECTED,
  place: '',
  search: '',
  case: '',
  sort: '',
  order: '',
  inverted: 'no',
  icicle: 'no',
  inlined: 'yes',
  recursion: 'yes',
  runtime: 'no',
  waiting: 'yes',
};

/**
 * @typedef {typeof DEFAULT_FIELDS} Fields
 * @typedef {import('./weights.js').Span} Span
 */

/** "1.5,2", in seconds to the microsecond, as `--time` takes it. @param {Span} span */
export function spanText({from, until}) {
  const first = Math.floor(Math.max(from, 0) / 1000);
  return `${first / 1e6},${Math.max(Math.ceil(until / 1000), first + 1) / 1e6}`;
}

/** @param {string} text @returns {Span | null} */
export function parseSpan(text) {
  const [from, until] = text.split(',').map((seconds) => Math.round(Number(seconds) * 1e6) * 1000);
  return from >= 0 && until > from && until < Infinity ? {from, until} : null;
}
