// The chosen wait: its kind and stack, and the thread that ended it.

import {button, html} from '../web/dom.js';
import {fittedName} from '../web/names.js';
import {durationText} from '../web/words.js';
import {momentText} from './axis.js';
import {spanText} from './fields.js';
import {chosenWait, placeOfWait, stackOf, threadText, waitKindOf, wakerOf} from './moments.js';

/** @typedef {import('./model.js').Model} Model */

const MOST_FRAMES_ON_CARD = 60;

export class WaitCard {
  element = html('aside', {id: 'wait', 'aria-label': 'The chosen wait'});

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
  }

  update() {
    const {model, element} = this;
    const row = chosenWait(model);
    element.hidden = row < 0;
    model.keep('wait card', [model.series, model.shape, row], () => row >= 0 && this.fill(row));
  }

  /** @param {number} row */
  fill(row) {
    const {model} = this;
    const {time, duration, thread, slot} = model.series;
    const waker = wakerOf(model, row);
    const kind = waitKindOf(model, row);
    const during = spanText({from: time[row], until: time[row] + duration[row]});
    const show = (/** @type {string} */ caption, /** @type {string} */ threads) =>
      button(caption, {id: 'during-wait'}, () => model.set({time: during, threads, view: 'flame', zoom: ''}));
    const close = button('×', {class: 'quiet', 'aria-label': 'Close'}, () => model.set({wait: ''}));
    const unknown =
      kind === 'preempted'
        ? 'It was ready to run, and had no CPU.'
        : model.run.wakeups.time.length > 0
          ? 'No thread in the profile ended it: a timer, a device or another program did.'
          : 'This profile does not record who ended a wait.';
    this.element.replaceChildren(
      html('header', {}, html('b', {}, `Waited ${durationText(duration[row])}: ${kind}`), close),
      html('p', {}, `${threadText(model, thread[row])}, from ${momentText(time[row], 1e6)}`),
      waker
        ? show('Show what its waker did meanwhile', String(model.run.threads[waker.thread]?.tid))
        : show('Show all threads meanwhile', ''),
      html('h2', {}, 'Waited in'),
      this.stackList(slot[row], 'waiter'),
      html('h2', {}, waker ? `Ended by ${threadText(model, waker.thread)}` : 'Ended by'),
      waker ? this.stackList(waker.slot, 'waker') : html('p', {}, unknown),
    );
  }

  /** Without the kernel's frames, unless there are no others. @param {number} slot @param {string} id */
  stackList(slot, id) {
    const stack = stackOf(this.model, slot).filter((site) => !site.isWait);
    const outside = stack.filter(({category}) => category !== 'kernel');
    const place = placeOfWait(this.model, slot);
    const items = (outside.length > 0 ? outside : stack).slice(0, MOST_FRAMES_ON_CARD).map((site) => {
      const where = site.line > 0 ? `${site.file.slice(site.file.lastIndexOf('/') + 1)}:${site.line}` : '';
      return html(
        'li',
        {title: site.name, class: site === place ? 'place' : ''},
        html('span', {}, fittedName(site.name, 36)),
        html('span', {}, where),
      );
    });
    return html('ol', {id}, ...items);
  }
}
