// A flame graph that answers to the pointer and the keyboard. Its owner says what a box means and what choosing it does.

import {html, onKey, setAttributes, svg} from './dom.js';
import {Frames, ROW_HEIGHT} from './frames.js';
import {hideTooltip, showTooltip} from './tooltip.js';
import {countText} from './words.js';

const ROWS_UNFOLDED_AT_ONCE = 100;
const KEYS_HELP = 'Flame graph. The arrow keys move among the boxes, Enter zooms in and Backspace zooms out.';

export class FlameView {
  surface = svg('svg', {class: 'frames'});
  pane = html(
    'div',
    {class: 'pane', tabindex: '0', role: 'application', 'aria-label': KEYS_HELP},
    this.surface,
  );
  pointerMark = svg('path', {class: 'pointed'});
  cursorMark = svg('path', {class: 'cursor'});
  /** @type {Frames | null} */
  frames = null;
  /** @type {Set<number>} */
  unfolded = new Set();
  /** @type {((box: number) => boolean) | null} */
  isMatch = null;
  /** The box that the keys act on. */
  cursor = 0;
  /** @type {{clientX: number, clientY: number} | null} Where the pointer is, unless a key was used since. */
  pointer = null;
  followsCursor = false;

  /** @param {(box: number) => string[]} describe The tooltip's lines. @param {(box: number) => void} choose */
  constructor(describe, choose) {
    this.describe = describe;
    this.choose = choose;
    const {pane} = this;
    pane.addEventListener('click', (event) => this.activate(this.boxUnder(event)));
    pane.addEventListener('mousemove', (event) => this.follow(event));
    pane.addEventListener('mouseleave', () => this.follow(null));
    pane.addEventListener('blur', () => this.follow(this.pointer));
    pane.addEventListener('keydown', (event) => this.press(event));
    // Scrolling moves another box under a pointer that stays still.
    addEventListener('scroll', () => (this.pointer || this.followsCursor) && this.explain(), true);
  }

  /** @param {import('./frames.js').Scene} scene @param {number} pixels */
  show(scene, pixels = this.surface.getBoundingClientRect().width) {
    this.unfolded.clear();
    this.cursor = scene.zoom;
    this.pane.classList.toggle('upright', !scene.icicle);
    const frames = this.draw(scene, pixels);
    // An upright pane scrolls from its foot. Bring the zoomed box into view, with a few of its ancestors.
    const scroll = Math.max(frames.rowOf(scene.zoom) - 4, 0) * ROW_HEIGHT;
    this.pane.scrollTop = scene.icicle ? scroll : -scroll;
    if (this.pointer || this.followsCursor) this.explain();
  }

  /** @param {import('./frames.js').Scene} scene @param {number} pixels */
  draw(scene, pixels) {
    const frames = (this.frames = new Frames(scene, this.cursor, pixels, this.unfolded));
    setAttributes(this.surface, {height: frames.height});
    setAttributes(this.pointerMark, {d: ''});
    setAttributes(this.cursorMark, {d: frames.outlineOf(this.cursor, 2)});
    this.surface.replaceChildren(...frames.elements(), this.pointerMark, this.cursorMark);
    if (this.isMatch) frames.highlight(this.isMatch);
    return frames;
  }

  redraw() {
    if (this.frames) this.draw(this.frames.scene, this.surface.getBoundingClientRect().width);
  }

  /** @param {((box: number) => boolean) | null} isMatch Null when nothing is searched for. */
  highlight(isMatch) {
    if (isMatch || this.isMatch) this.frames?.highlight(isMatch ?? (() => false));
    this.isMatch = isMatch;
    this.surface.classList.toggle('searching', isMatch !== null);
  }

  /** The matching boxes in view, widest first. */
  matchingBoxes() {
    if (!this.frames || !this.isMatch) return [];
    const {picture, zoom} = this.frames.scene;
    const boxes = [];
    for (let box = Math.max(zoom, 1); box < picture.end[zoom]; box++) if (this.isMatch(box)) boxes.push(box);
    return boxes.sort((a, b) => picture.width[b] - picture.width[a]);
  }

  /** @param {{clientX: number, clientY: number}} point */
  boxUnder({clientX, clientY}) {
    const {left, top} = this.surface.getBoundingClientRect();
    const shown = this.pane.getBoundingClientRect();
    if (!this.frames || clientY < shown.top || clientY > shown.bottom) return -1;
    return this.frames.boxAt(clientX - left, clientY - top);
  }

  /** @param {{clientX: number, clientY: number} | null} pointer */
  follow(pointer) {
    this.pointer = pointer;
    this.followsCursor = false;
    this.explain();
  }

  /** Shows the tooltip of the box under the pointer, or at the cursor. */
  explain() {
    const {frames, pointer} = this;
    const box = pointer ? this.boxUnder(pointer) : this.followsCursor ? this.cursor : -1;
    this.pane.classList.toggle('by-keys', this.followsCursor);
    this.pane.style.cursor = pointer && box >= 0 ? 'pointer' : '';
    setAttributes(this.pointerMark, {d: frames && pointer && box >= 0 ? frames.outlineOf(box, 1) : ''});
    if (!frames || box < 0 || !this.pane.isConnected) return hideTooltip();
    const {labels, label} = frames.scene.picture;
    const folded = frames.foldedAt(box);
    const lines = this.describe(box);
    if (folded) lines.push(`the first of ${countText(folded, 'row')} folded; click to see more`);
    const {left, top} = this.cursorMark.getBoundingClientRect();
    showTooltip(labels[label[box]].name, lines, pointer?.clientX ?? left, pointer?.clientY ?? top + 4);
  }

  /** @param {number} box */
  activate(box) {
    if (!this.frames || box < 0) return;
    const folded = this.frames.foldedAt(box);
    if (!folded) return this.choose(box);
    const depth = this.frames.scene.picture.depth[box];
    for (let row = 0; row < Math.min(folded, ROWS_UNFOLDED_AT_ONCE); row++) this.unfolded.add(depth + row);
    this.redraw();
    this.explain();
  }

  /** Puts the cursor on a box, which is drawn and scrolled to if need be. @param {number | undefined} box */
  moveTo(box = this.cursor) {
    if (!this.frames) return;
    this.cursor = box;
    if (!this.frames.boxes.includes(box)) {
      this.unfolded.add(this.frames.scene.picture.depth[box]);
      this.redraw();
    }
    setAttributes(this.cursorMark, {d: this.frames.outlineOf(box, 2)});
    this.pointer = null;
    this.followsCursor = true;
    this.pane.classList.add('by-keys');
    this.cursorMark.scrollIntoView({block: 'nearest'});
    this.explain();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const {frames, cursor} = this;
    if (!frames) return;
    const {picture, zoom, icicle} = frames.scene;
    const inRow = (/** @type {number} */ offset) =>
      frames.boxes.filter((box) => frames.rowOf(box) === frames.rowOf(cursor) + offset);
    const toCaller = () =>
      this.moveTo(
        inRow(-1)
          .filter((box) => box < cursor)
          .pop(),
      );
    const toWidestCallee = () => {
      const callees = inRow(1).filter((box) => box > cursor && box < picture.end[cursor]);
      this.moveTo(callees.sort((a, b) => picture.width[b] - picture.width[a])[0]);
    };
    onKey(event, {
      ArrowLeft: () =>
        this.moveTo(
          inRow(0)
            .filter((box) => box < cursor)
            .pop(),
        ),
      ArrowRight: () => this.moveTo(inRow(0).find((box) => box > cursor)),
      ArrowUp: icicle ? toCaller : toWidestCallee,
      ArrowDown: icicle ? toWidestCallee : toCaller,
      Home: () => this.moveTo(0),
      Enter: () => (this.moveTo(), this.activate(cursor)),
      Backspace: () => (this.moveTo(), this.choose(picture.parent[zoom])),
    });
  }
}
