// Puts the page together, and redraws it when the model changes.

import {button, html, onKey} from '../web/dom.js';
import {SearchBox, nextMatch} from '../web/search_box.js';
import {hideTooltip, tooltip} from '../web/tooltip.js';
import {countText, shareText, weightText} from '../web/words.js';
import {ChartTab} from './chart_tab.js';
import {INLINED, loadData} from './data.js';
import {NOTHING_SELECTED} from './fields.js';
import {FlameTab} from './flame_tab.js';
import {FunctionBar} from './function_bar.js';
import {amountText, changeCell} from './function_table.js';
import {FunctionsTab} from './functions_tab.js';
import {Header} from './header.js';
import {Model} from './model.js';
import {SelectionBar, toggleTimeZoom} from './selection_bar.js';
import {Timeline} from './timeline.js';
import {WaitCard} from './wait_card.js';
import {WaitsTab} from './waits_tab.js';
import {weightUnder, wholeOf} from './weights.js';

/**
 * @typedef {{nouns: [string, string], count: number, current: number, goTo: (index: number) => void}} Matches
 * @typedef {'inverted' | 'icicle' | 'inlined' | 'recursion' | 'runtime' | 'waiting'} SwitchKey
 */

/** @type {[SwitchKey, string, string][]} */
const SWITCHES = [
  ['inverted', 'Inverted', 'Start from the functions that were running, and lead to their callers (i)'],
  ['icicle', 'Icicle', 'Put the root at the top'],
  ['inlined', 'Inlined', 'Show inlined functions apart from their hosts'],
  ['recursion', 'Recursion', 'Show every call in a run of recursive calls'],
  ['runtime', 'Runtime', "Show an interpreter's own frames"],
  ['waiting', 'Waiting', 'Count the time that threads spent waiting'],
];

class App {
  isDue = false;

  /** @param {import('./data.js').Data} data */
  constructor(data) {
    const model = (this.model = new Model(data, () => this.redrawSoon()));
    this.header = new Header(model);
    this.timeline = new Timeline(model);
    this.selection = new SelectionBar(model);
    this.footer = new FunctionBar(model);
    this.card = new WaitCard(model);
    this.functions = new FunctionsTab(model);
    this.search = new SearchBox(
      () =>
        model.set({search: this.search.term, case: this.search.ignoreCase.checked ? 'ignore' : ''}, 'amend'),
      (direction) => this.step(direction),
    );
    this.views = [
      {key: 'flame', title: 'Flame graph', tab: new FlameTab(model), isOffered: () => true},
      {key: 'chart', title: 'Chart', tab: new ChartTab(model), isOffered: () => model.hasTimes},
      {key: 'functions', title: 'Functions', tab: this.functions, isOffered: () => true},
      {key: 'source', title: 'Source', tab: this.functions, isOffered: () => !model.isComparing},
      {
        key: 'waits',
        title: 'Waits',
        tab: new WaitsTab(model),
        isOffered: () => model.hasTimes && model.series.hasWaits,
      },
    ].map((view, index) => ({
      ...view,
      button: button(
        view.title,
        {id: `view-${view.key}`, role: 'tab', title: `${view.title} (${index + 1})`},
        () => model.set({view: view.key}),
      ),
    }));
    this.switches = SWITCHES.map(([key, caption, title]) => ({
      key,
      button: button(caption, {id: key, class: 'switch', title}, () => this.flip(key)),
    }));
    this.empty = html('p', {id: 'empty', class: 'note'}, 'There are no samples in this selection.');
  }

  get view() {
    return (
      this.views.find(({key, isOffered}) => key === this.model.fields.view && isOffered()) ?? this.views[0]
    );
  }

  mount() {
    const {model, search} = this;
    const tabs = html('div', {role: 'tablist'}, ...this.views.map(({button}) => button));
    const switches = html('div', {id: 'switches'}, ...this.switches.map(({button}) => button));
    this.selection.element.append(search.results);
    document.body.replaceChildren(
      this.header.element,
      this.timeline.element,
      html('nav', {}, tabs, switches, search.controls),
      this.selection.element,
      html('main', {}, ...new Set(this.views.map(({tab}) => tab.element)), this.card.element, this.empty),
      this.footer.element,
      tooltip,
    );
    addEventListener('hashchange', () => model.recall());
    addEventListener('keydown', (event) => document.querySelector('dialog[open]') || this.press(event));
    new ResizeObserver(() => this.redrawSoon()).observe(
      /** @type {Element} */ (document.querySelector('main')),
    );
    matchMedia('(prefers-color-scheme: dark)').addEventListener(
      'change',
      () => (model.theme++, this.redrawSoon()),
    );
    model.recall();
  }

  /** @param {SwitchKey} key */
  flip(key) {
    const {model} = this;
    model.set({
      [key]: model.fields[key] === 'yes' ? 'no' : 'yes',
      zoom: key === 'icicle' ? model.fields.zoom : '',
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {model, search} = this;
    if (event.key === 'Escape') {
      hideTooltip();
      search.field.blur();
      return model.set(model.fields.search ? {search: ''} : NOTHING_SELECTED);
    }
    const focus = (/** @type {Element} */ within) =>
      /** @type {HTMLElement | null} */ (within.querySelector('[tabindex="0"]'))?.focus();
    onKey(event, {
      ...Object.fromEntries(
        this.views.map(({button}, index) => [index + 1, () => button.hidden || button.click()]),
      ),
      t: () => focus(this.timeline.element),
      v: () => focus(this.view.tab.element),
      z: () => toggleTimeZoom(model),
      i: () => this.flip('inverted'),
      f: () => this.footer.filter('focus'),
      h: () => this.footer.filter('hide'),
      d: () => this.header.details.showModal(),
      '?': () => this.header.keys.showModal(),
    });
  }

  /** Once for all the changes that one event makes. */
  redrawSoon() {
    if (this.isDue) return;
    this.isDue = true;
    queueMicrotask(() => ((this.isDue = false), this.redraw()));
  }

  redraw() {
    const {model, view} = this;
    const {fields, data} = model;
    for (const other of this.views) {
      other.button.hidden = !other.isOffered();
      other.button.setAttribute('aria-selected', String(other === view));
      other.tab.element.hidden = other.tab !== view.tab;
    }
    const flags = model.keep('flags', [], () => data.sites.reduce((all, {flags}) => all | flags, 0));
    const isFlame = view.key === 'flame';
    const offered = {
      inverted: isFlame,
      icicle: isFlame && fields.inverted !== 'yes',
      inlined: flags & INLINED,
      recursion: true,
      runtime: model.shape.hasRuntime,
      waiting: model.series.hasWaits || model.series.kind === 'wall' || fields.waiting !== 'yes',
    };
    for (const {key, button} of this.switches) {
      button.hidden = !offered[key];
      button.setAttribute('aria-pressed', String(fields[key] === 'yes'));
    }
    for (const part of [this.header, this.timeline, this.selection, this.card, view.tab]) part.update();
    this.empty.hidden = wholeOf(model.sums.width) > 0;
    this.footer.update(view.tab === this.functions ? this.functions.functions.shown : model.chosen);
    this.showMatches();
  }

  showMatches() {
    const {model, search} = this;
    const {found, comparison, fields} = model;
    if (search.term !== fields.search) search.field.value = fields.search;
    search.ignoreCase.checked = fields.case === 'ignore';
    if (!found) return search.report('', '', '');
    const weights = model.sides.map((sums) => weightUnder(model.data.tree, sums, found.calls));
    const {count, current, nouns} = this.view.tab.matches();
    const position = `${current < 0 ? '' : `${current + 1} of `}${countText(count, ...nouns)}`;
    if (!comparison) {
      const share = shareText(weights[0], wholeOf(model.sums.width));
      return search.report(
        `Matched ${share} of the selection (${weightText(model.series, weights[0])})`,
        found.reading,
        position,
      );
    }
    const change = comparison.change(weights);
    const [before, after] = [change.before, change.after].map((amount) => amountText(comparison, amount));
    search.report(
      `Matched ${before} before, ${after} after: ${changeCell(comparison, change).textContent}`,
      found.reading,
      position,
    );
  }

  /** Matches too narrow for a box are in the table. @param {number} direction */
  step(direction) {
    const {model} = this;
    if (!model.found) return;
    const {count, current, goTo} = this.view.tab.matches();
    if (count > 0) goTo(nextMatch(current, direction, count));
    else if (model.found.calls.length > 0) model.set({view: 'functions'});
    this.showMatches();
  }
}

loadData().then(
  (data) => new App(data).mount(),
  (error) =>
    document.body.replaceChildren(
      html('p', {id: 'loading'}, `This page is damaged or cut short; write it again. (${error})`),
    ),
);
