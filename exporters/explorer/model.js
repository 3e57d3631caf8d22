// The view that the reader has asked for, and all that follows from it. Each part is worked out when first needed
// and kept until what it depends on changes.

import {addressName, isAddressOf, pathSteps, readAddress, writeAddress} from '../web/address.js';
import {NameIndex} from '../web/search.js';
import {Comparison} from './comparison.js';
import {DEFAULT_FIELDS, parseSpan} from './fields.js';
import {Shape} from './shape.js';
import {findTracks} from './tracks.js';
import {ALL_TIME, selfWeights, sumRows, totalWeights} from './weights.js';

/**
 * @typedef {import('./fields.js').Fields} Fields
 * @typedef {import('./weights.js').Span} Span
 */

/** A timeline starts at 0 unless its first sample comes later than this. */
const LEAST_LEAD_IN = 20e6;

export class Model {
  /** @type {Map<string, {inputs: unknown[], value: any}>} */
  kept = new Map();
  /** Counts changes between light and dark, after which canvases are painted again. */
  theme = 0;

  /** @param {import('./data.js').Data} data @param {() => void} changed */
  constructor(data, changed) {
    this.data = data;
    this.changed = changed;
    this.defaults = {...DEFAULT_FIELDS, ...data.settings.start};
    this.fields = this.defaults;
    this.names = new NameIndex(data.functions.map(({name}) => name));
  }

  recall() {
    const address = readAddress();
    const entries = Object.entries(this.defaults).map(([key, value]) => [key, address.get(key) ?? value]);
    this.fields = /** @type {Fields} */ (Object.fromEntries(entries));
    this.changed();
  }

  /**
   * A step is one that Back undoes. What passes, such as a range during a drag, is not put in the address.
   * @param {Partial<Fields>} fields @param {'step' | 'amend' | 'passing'} how
   */
  set(fields, how = 'step') {
    this.fields = {...this.fields, ...fields};
    const differing = Object.entries(this.fields).filter(
      ([key, value]) => value !== this.defaults[/** @type {keyof Fields} */ (key)],
    );
    if (how !== 'passing') writeAddress(Object.fromEntries(differing), how === 'step');
    this.changed();
  }

  /** @template T @param {string} name @param {unknown[]} inputs @param {() => T} compute @returns {T} */
  keep(name, inputs, compute) {
    let entry = this.kept.get(name);
    if (!entry || entry.inputs.some((input, index) => input !== inputs[index])) {
      this.kept.set(name, (entry = {inputs, value: compute()}));
    }
    return entry.value;
  }

  get isComparing() {
    return this.data.runs.length > 1 && !['before', 'after'].includes(this.fields.side);
  }

  get run() {
    const {runs} = this.data;
    return runs[this.fields.side === 'before' ? 0 : runs.length - 1];
  }

  get series() {
    const {series, event} = this.run;
    return (
      (!this.isComparing && series.find(({name, length}) => length > 0 && name === this.fields.event)) ||
      series[event]
    );
  }

  get hasTimes() {
    return this.run.timed && !this.isComparing && this.series.length > 0;
  }

  /** From the first row of any event to the last. @returns {Span} */
  get extent() {
    return this.keep('extent', [this.run], () => {
      const used = this.run.series.filter(({length}) => length > 0);
      const [from, until] = [
        Math.min(...used.map(({time}) => time[0])),
        Math.max(...used.map(({end, kind, lastFreed}) => (kind === 'allocated' ? lastFreed : end))),
      ];
      return {
        from: from < Math.max(until / 20, LEAST_LEAD_IN) ? 0 : from,
        until: until + Math.max((until - from) / 400, 1000),
      };
    });
  }

  /** The selected times. */
  get range() {
    const text = this.hasTimes ? this.fields.time : '';
    return this.keep('range', [text], () => parseSpan(text));
  }

  /** The times that the timeline shows. */
  get span() {
    return this.keep(
      'span',
      [this.fields.span, this.extent],
      () => parseSpan(this.fields.span) ?? this.extent,
    );
  }

  get tracks() {
    return this.keep('tracks', [this.series], () => findTracks(this.run, this.series));
  }

  /** The selected tracks. */
  get picked() {
    const text = this.isComparing ? '' : this.fields.threads;
    return this.keep('picked', [text, this.series], () => {
      const keys = new Set(text.split(','));
      return text ? this.tracks.filter(({key}) => keys.has(key)) : null;
    });
  }

  /** 1 for each selected thread; null for all. */
  get threads() {
    return this.keep('threads', [this.picked], () => {
      if (!this.picked) return null;
      const marks = new Uint8Array(this.run.threads.length);
      for (const track of this.picked) for (const thread of track.threads) marks[thread] = 1;
      return marks;
    });
  }

  get shape() {
    const [inlined, recursion, runtime] = [
      this.fields.inlined,
      this.fields.recursion,
      this.fields.runtime,
    ].map((value) => value === 'yes');
    return this.keep(
      'shape',
      [inlined, recursion, runtime],
      () => new Shape(this.data, {inlined, recursion, runtime}),
    );
  }

  /** By function. @param {string[]} steps */
  functionsNamed(steps) {
    return this.data.functions.map(({name}) => steps.some((step) => isAddressOf(step, name)));
  }

  /** 1 for each stack that focusing and hiding leave; null for all. As on the command line, hidden frames count. */
  get slots() {
    const {focus, hide, waiting} = this.fields;
    return this.keep('slots', [focus, hide, waiting], () => {
      if (!focus && !hide && waiting === 'yes') return null;
      const whole = this.keep(
        'whole',
        [],
        () => new Shape(this.data, {inlined: true, recursion: true, runtime: true}),
      );
      const isHidden = this.functionsNamed(pathSteps(hide)).map(
        (isNamed, fn) => isNamed || (waiting !== 'yes' && this.data.functions[fn].isWait),
      );
      const [focused, hidden] = [this.functionsNamed(pathSteps(focus)), isHidden].map((wanted) =>
        whole.slotsThrough(whole.callsOf(wanted)),
      );
      return hidden.map((isHidden, slot) => Number(!isHidden && (!focus || focused[slot] === 1)));
    });
  }

  /** @returns {import('./weights.js').Choice} */
  get choice() {
    const {range, threads, slots} = this;
    const liveAt = this.fields.live === 'yes' ? this.liveAt : undefined;
    return this.keep('choice', [range, threads, slots, liveAt], () => ({
      span: range ?? ALL_TIME,
      threads,
      slots,
      liveAt,
    }));
  }

  /** For a range of allocations, the time at which some are still live. */
  get liveAt() {
    const {range, series} = this;
    return range && series.kind === 'allocated' ? Math.min(range.until, series.lastFreed) : undefined;
  }

  get comparison() {
    const {isComparing, shape, slots} = this;
    return isComparing
      ? this.keep('comparison', [shape, slots], () => new Comparison(this.data, shape, slots))
      : null;
  }

  /** A box's width, and two more figures: its weight and samples, or in a comparison its weight before and after. */
  get sums() {
    const {comparison, series, choice} = this;
    return this.keep('sums', [comparison, series, choice], () => {
      if (comparison)
        return {width: comparison.bothSums(), figures: comparison.sides.map((side) => side.sums)};
      const {weights, counts} = sumRows(series, choice, this.data.tree.slots);
      return {width: weights, figures: [weights, counts]};
    });
  }

  /** The sums of each profile that is shown. */
  get sides() {
    return this.sums.figures.slice(0, this.isComparing ? 2 : 1);
  }

  /** For each side, by function. */
  get selves() {
    return this.keep('selves', [this.shape, this.sums], () =>
      this.sides.map((sums) => selfWeights(this.shape, sums)),
    );
  }

  /** For each side, by function. */
  get totals() {
    const isOutermost = this.keep('outermost', [this.shape], () => this.shape.findOutermost());
    return this.keep('totals', [this.shape, this.sums], () =>
      this.sides.map((sums) => totalWeights(this.shape, isOutermost, sums)),
    );
  }

  /** What the search matches, by function, and the outermost calls of those. */
  get found() {
    const {search, case: ignoring} = this.fields;
    return this.keep('found', [search, ignoring, this.shape], () => {
      if (!search) return null;
      const found = this.names.find(search, ignoring === 'ignore');
      return {...found, calls: this.shape.callsOf(found.matches)};
    });
  }

  /** The chosen function's number, or -1. */
  get chosen() {
    const {function: step, module} = this.fields;
    return this.keep('chosen', [step, module], () => {
      const named = step ? this.data.functions.filter(({name}) => isAddressOf(step, name)) : [];
      return (named.find((site) => site.module === module) ?? named[0])?.fn ?? -1;
    });
  }

  /** The fields that choose a function, or with -1 none. @param {number} fn */
  choosing(fn) {
    const {functions} = this.data;
    if (fn < 0) return {function: '', module: ''};
    const {name, module} = functions[fn];
    return {function: addressName(name), module: functions[fn - 1]?.name === name ? module : ''};
  }

  /** The outermost calls of a function. @param {number} fn */
  callsOf(fn) {
    return this.keep('calls', [this.shape, fn], () =>
      this.shape.callsOf(this.data.functions.map((site) => site.fn === fn)),
    );
  }
}
