// Replaces the still picture with one that fills the window, zooms and searches.

import {addressName, isAddressOf, pathSteps, pathText, readAddress, writeAddress} from '../web/address.js';
import {inflate} from '../web/columns.js';
import {button, html, isTaken, svg} from '../web/dom.js';
import {FlameView} from '../web/flame_view.js';
import {outermostMatches, pathTo} from '../web/layout.js';
import {legendEntry, shadeOf} from '../web/palette.js';
import {NameIndex} from '../web/search.js';
import {SearchBox, nextMatch} from '../web/search_box.js';
import {tooltip} from '../web/tooltip.js';
import {countText, growthText, placeLines, shareText, sidesText, weightText} from '../web/words.js';
import {unpackPicture} from './picture.js';

class Viewer {
  zoom = 0;
  search = new SearchBox(
    () => (this.showMatches(), this.remember(false)),
    (direction) => this.step(direction),
  );
  view = new FlameView(
    (box) => this.describe(box),
    (box) => (this.zoomTo(box), this.remember(true)),
  );
  reset = button('Reset', {id: 'reset', title: 'Clear the zoom and the search (Esc)'}, () => this.clear());
  notice = html('p', {id: 'notice', role: 'alert'});

  /** @param {import('./picture.js').PackedPicture} picture */
  constructor(picture) {
    this.picture = picture;
    this.names = new NameIndex(picture.names);
  }

  /** @param {Element} root */
  mount(root) {
    const {settings} = this.picture;
    const {search, view} = this;
    const legend = settings.legend.map((category) => legendEntry(shadeOf(settings, category, 0.5), category));
    const header = html(
      'header',
      {},
      html('h1', {title: settings.title}, settings.title),
      ...settings.notes.map((note) => html('p', {}, note)),
      this.notice,
      html(
        'div',
        {id: 'toolbar'},
        html('div', {class: 'legend'}, ...legend),
        search.results,
        search.controls,
        this.reset,
      ),
    );
    view.surface.id = 'frames';
    const page = svg('foreignObject', {width: '100%', height: '100%'});
    // The root's title names the window, and would otherwise pop up over every box.
    page.append(svg('title'), html('main', {}, header, view.pane, tooltip));
    root.removeAttribute('viewBox');
    root.classList.add('live');
    root.querySelector('#still')?.replaceWith(page);

    addEventListener('hashchange', () => this.recall());
    addEventListener('resize', () => view.redraw());
    addEventListener('keydown', (event) => {
      if (event.key === 'Escape') this.clear();
      if (isTaken(event) || !event.key.startsWith('Arrow')) return;
      view.pane.focus();
      view.press(event);
    });
    this.recall();
  }

  /** The boxes that a path of names leads to. A chart has one for each call. @param {string[]} steps */
  boxesAt(steps) {
    const {labels, label, end} = this.picture;
    let boxes = [0];
    for (const step of steps) {
      const callees = [];
      for (const box of boxes) {
        for (let callee = box + 1; callee < end[box]; callee = end[callee]) {
          if (isAddressOf(step, labels[label[callee]].name)) callees.push(callee);
        }
      }
      boxes = callees;
    }
    return boxes;
  }

  recall() {
    const address = readAddress();
    this.search.field.value = address.get('search') ?? '';
    this.search.ignoreCase.checked = address.get('case') === 'ignore';
    const boxes = this.boxesAt(pathSteps(address.get('zoom') ?? ''));
    this.zoomTo(boxes[Number(address.get('nth')) - 1] ?? boxes[0] ?? 0);
    if (boxes.length === 0)
      this.notice.append('The address zooms to a path that this picture does not have.');
  }

  /** @param {boolean} isStep */
  remember(isStep) {
    const {picture, search, zoom} = this;
    const steps = pathTo(picture, zoom).map((box) => addressName(picture.labels[picture.label[box]].name));
    const nth = this.boxesAt(steps).indexOf(zoom) + 1;
    const ignoring = search.ignoreCase.checked ? 'ignore' : '';
    writeAddress(
      {zoom: pathText(steps), nth: nth > 1 ? String(nth) : '', search: search.term, case: ignoring},
      isStep,
    );
  }

  clear() {
    this.search.field.value = '';
    this.view.follow(null);
    this.zoomTo(0);
    this.remember(true);
  }

  /** @param {number} box */
  zoomTo(box) {
    const {picture, view} = this;
    this.zoom = box;
    this.notice.replaceChildren();
    view.show({
      picture,
      zoom: box,
      icicle: picture.settings.icicle,
      isChart: picture.settings.kind === 'chart',
    });
    // The pane never shrinks, so the root stays where it is from one zoom to the next.
    view.pane.style.flexBasis = `${Math.max(view.frames?.height ?? 0, parseFloat(view.pane.style.flexBasis) || 0)}px`;
    this.showMatches();
  }

  showMatches() {
    const {picture, search, view, zoom} = this;
    const {settings, labels, label, width, figures} = picture;
    this.reset.disabled = zoom === 0 && !search.term;
    if (!search.term) return (view.highlight(null), search.report('', '', ''));
    const {matches, reading} = this.names.find(search.term, search.ignoreCase.checked);
    const isMatch = (/** @type {number} */ box) => matches[labels[label[box]].nameIndex];
    view.highlight(isMatch);
    const {outermost, unsearched} = outermostMatches(picture, zoom, isMatch);
    const [matched, before, after] = [width, ...figures].map((column) =>
      outermost.reduce((sum, box) => sum + column[box], 0),
    );
    const amount =
      settings.kind === 'diff'
        ? `${sidesText(settings, before, after)}: ${growthText(settings, before, after)}`
        : `${shareText(matched, width[zoom])} of the view (${weightText(settings, matched)})`;
    const isPartial = unsearched > width[zoom] * 5e-5;
    const count = countText(view.matchingBoxes().length, 'box', 'boxes');
    search.report(`Matched ${isPartial ? 'at least ' : ''}${amount}`, reading, count);
  }

  /** @param {number} direction */
  step(direction) {
    const {view} = this;
    const boxes = view.matchingBoxes();
    if (boxes.length === 0) return;
    const index = nextMatch(view.followsCursor ? boxes.indexOf(view.cursor) : -1, direction, boxes.length);
    view.moveTo(boxes[index]);
    this.search.position.value = `${index + 1} of ${countText(boxes.length, 'box', 'boxes')}`;
  }

  /** @param {number} box */
  describe(box) {
    const {settings, labels, label, width, self, figures} = this.picture;
    const [first, second] = figures.map((column) => column[box]);
    if (settings.kind === 'diff') {
      return [
        sidesText(settings, first, second),
        `${growthText(settings, first, second)}: ${labels[label[box]].category}`,
      ];
    }
    const amounts = [weightText(settings, width[box])];
    if (settings.unit !== 'samples') amounts.push(countText(first, 'sample'));
    amounts.push(`${shareText(width[box], width[0])} of all`);
    if (this.zoom > 0 && box >= this.zoom)
      amounts.push(`${shareText(width[box], width[this.zoom])} of the view`);
    const lines = [amounts.join(', ')];
    if (self[box] > 0)
      lines.push(`self ${weightText(settings, self[box])}, ${shareText(self[box], width[0])}`);
    if (settings.kind === 'chart' && second > 0) lines.push(`starts at ${(second / 1e6).toFixed(3)} s`);
    return box > 0 ? [...lines, ...placeLines(labels[label[box]])] : lines;
  }
}

// Pasted into a page, or with nothing to zoom into, the picture stays still.
if (document.documentElement.localName === 'svg') {
  inflate(document.getElementById('picture')).then((reader) => {
    const picture = unpackPicture(reader);
    if (picture.width[0] > 0) new Viewer(picture).mount(document.documentElement);
  });
}
