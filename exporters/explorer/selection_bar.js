// Says what is selected and how much it weighs, with a way to undo each part.

import {pathSteps, pathText} from '../web/address.js';
import {button, html} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {countText, durationText, shareText, weightText} from '../web/words.js';
import {momentText} from './axis.js';
import {isWithinNoise} from './comparison.js';
import {NOTHING_SELECTED} from './fields.js';
import {changeCell} from './function_table.js';
import {forEachRow, wholeOf} from './weights.js';

/** Zooms the timeline to the range, or out again. @param {import('./model.js').Model} model */
export function toggleTimeZoom(model) {
  const {time, span} = model.fields;
  model.set({span: time === span ? '' : time});
}

export class SelectionBar {
  amount = html('span', {id: 'amount'});
  chips = html('span', {id: 'chips'});
  element = html('div', {id: 'selection'}, this.amount, this.chips);

  /** @param {import('./model.js').Model} model */
  constructor(model) {
    this.model = model;
  }

  update() {
    const {model} = this;
    const {sums, fields} = model;
    model.keep('amount', [sums], () =>
      this.amount.replaceChildren(
        ...(model.comparison ? this.changeWords(model.comparison) : this.weightWords()),
      ),
    );
    model.keep('chips', [sums, fields.span], () => {
      const focused = this.chips.contains(document.activeElement) ? document.activeElement?.id : '';
      this.chips.replaceChildren(...this.makeChips());
      if (focused) document.getElementById(focused)?.focus();
    });
  }

  weightWords() {
    const {series, sums} = this.model;
    const whole = wholeOf(sums.width);
    const parts = [series.isTime || series.unit === 'bytes' ? ` of ${series.title}` : ''];
    if (series.unit !== 'samples') parts.push(countText(wholeOf(sums.figures[1]), 'sample'));
    if (whole < series.unfiltered) parts.push(`${shareText(whole, series.unfiltered)} of all`);
    return [html('b', {}, weightText(series, whole)), parts.join(', ')];
  }

  /** @param {import('./comparison.js').Comparison} comparison */
  changeWords(comparison) {
    if (comparison.normalized) return ["Shares of each profile's total; ~ marks a change within the noise"];
    const total = comparison.total();
    const [before, after, noise] = [total.before, total.after, total.noise].map((amount) =>
      weightText(comparison.measure, amount),
    );
    const percent =
      total.before > 0 ? ` (${shareText(Math.abs(total.after - total.before), total.before)})` : '';
    const [earlier, later] = comparison.sides.map(({runs}) => runs);
    const scaled = earlier === later ? '' : `, scaled by ${earlier}/${later} for the number of runs`;
    return [
      html('b', {}, changeCell(comparison, total)),
      `${percent}, ${isWithinNoise(total) ? 'within' : 'beyond'} the noise of ${noise}: ${before} before, ${after} after${scaled}`,
    ];
  }

  /** @param {string} text @param {Partial<import('./fields.js').Fields>} undo */
  chip(text, undo) {
    return button(text, {class: 'chip', title: 'Remove from the selection'}, () => this.model.set(undo));
  }

  makeChips() {
    const {model} = this;
    const {range, picked, fields, data} = model;
    const chips = [];
    if (range) {
      const length = range.until - range.from;
      chips.push(
        this.chip(
          `${momentText(range.from, length / 100)} to ${momentText(range.until, length / 100)} (${durationText(length)})`,
          {time: ''},
        ),
      );
    }
    if (picked)
      chips.push(
        this.chip(
          picked.length === 1 ? `${picked[0].name} ${picked[0].id}` : countText(picked.length, 'track'),
          {threads: ''},
        ),
      );
    for (const key of /** @type {const} */ (['focus', 'hide'])) {
      const steps = pathSteps(fields[key]);
      for (const step of steps) {
        const name = data.functions[model.functionsNamed([step]).indexOf(true)]?.name ?? step;
        chips.push(
          this.chip(`${key === 'focus' ? 'with' : 'without'} ${fittedName(name, 30)}`, {
            [key]: pathText(steps.filter((other) => other !== step)),
          }),
        );
      }
    }
    if (model.liveAt !== undefined) chips.push(this.liveSwitch());
    if (model.hasTimes && (range || fields.span)) {
      const caption = range && fields.time !== fields.span ? 'Zoom to range' : 'Zoom out';
      chips.push(
        button(caption, {id: 'time-zoom', class: 'link', title: `${caption} (z)`}, () =>
          toggleTimeZoom(model),
        ),
      );
    }
    if (chips.length > 0)
      chips.push(
        button('Reset', {id: 'reset', class: 'link', title: 'Clear the selection (Esc)'}, () =>
          model.set(NOTHING_SELECTED),
        ),
      );
    else if (model.hasTimes)
      chips.push(
        html(
          'span',
          {class: 'hint'},
          'Drag across the timeline to select a range. Click a thread to select it.',
        ),
      );
    return chips;
  }

  liveSwitch() {
    const {model} = this;
    const isOn = model.fields.live === 'yes';
    let live = 0;
    forEachRow(model.series, {...model.choice, liveAt: model.liveAt}, (_, weight) => (live += weight));
    const attributes = {
      id: 'live',
      class: 'switch',
      'aria-pressed': String(isOn),
      title: 'Keep only what was allocated in the range and is still live at its end',
    };
    return button(`${weightText(model.series, live)} still live at its end`, attributes, () =>
      model.set({live: isOn ? 'no' : 'yes'}),
    );
  }
}
