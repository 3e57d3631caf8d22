// Draws a picture's boxes. Those with room for a name are elements, and the rest one path for each colour.

import {setAttributes, svg} from './dom.js';
import {findCrowds, layOut, outermostMatches} from './layout.js';
import {cutTo, fittedName} from './names.js';
import {countText} from './words.js';

export const ROW_HEIGHT = 17;
const LETTER_WIDTH = 6.7;
const LEAST_NAMED_PIXELS = 6 + 3 * LETTER_WIDTH;
const STRIP_HEIGHT = 8;
const LEAST_CROWD_PIXELS = 3;

/**
 * @typedef {object} Scene
 * @property {import('./layout.js').Picture} picture
 * @property {number} zoom The box that fills the width.
 * @property {boolean} icicle The root is at the top.
 * @property {boolean} isChart
 */

/** One drawing of a scene. */
export class Frames {
  /** @type {Map<number, Element>} */
  named = new Map();
  narrowMatches = svg('path', {class: 'narrow-matches'});
  /** Marks where the matches lie, even those too narrow to draw. */
  strip = svg('path', {class: 'strip'});

  /** @param {Scene} scene @param {number} pinned @param {number} pixels @param {Set<number>} unfolded */
  constructor(scene, pinned, pixels, unfolded) {
    this.scene = scene;
    this.pixels = pixels;
    const {boxes, rows, rowAt} = layOut(scene.picture, scene.zoom, pinned, pixels, unfolded);
    this.boxes = boxes;
    this.rows = rows;
    this.rowAt = rowAt;
    // One more row than the boxes need, for the callees of the last.
    this.height = (rows.length + 1) * ROW_HEIGHT + STRIP_HEIGHT;
  }

  /** @param {number} box */
  rowOf(box) {
    return this.rowAt.get(this.scene.picture.depth[box]) ?? 0;
  }

  /** How many rows the box's band stands for, or 0. @param {number} box */
  foldedAt(box) {
    return this.rows[this.rowOf(box)].folded;
  }

  /** @param {number} row */
  yOf(row) {
    return this.scene.icicle ? STRIP_HEIGHT + row * ROW_HEIGHT : (this.rows.length - row) * ROW_HEIGHT;
  }

  /** @param {number} weight From the left of the whole picture. */
  xOf(weight) {
    const {picture, zoom} = this.scene;
    return ((weight - picture.start[zoom]) * this.pixels) / picture.width[zoom];
  }

  /** The zoomed box's ancestors fill the view. @param {number} box */
  placeOf(box) {
    const {picture, zoom} = this.scene;
    const x = box <= zoom ? 0 : this.xOf(picture.start[box]);
    const width = box <= zoom ? this.pixels : (picture.width[box] * this.pixels) / picture.width[zoom];
    return {x, y: this.yOf(this.rowOf(box)), width: width > 2 ? width - 0.5 : width, height: ROW_HEIGHT - 1};
  }

  /** -1 if there is none. @param {number} x @param {number} y */
  boxAt(x, y) {
    const row = this.rows.findIndex((_, row) => y >= this.yOf(row) && y < this.yOf(row) + ROW_HEIGHT);
    const isThere = (/** @type {number} */ box) => {
      const place = this.placeOf(box);
      return x >= place.x - 0.5 && x < place.x + place.width + 0.5;
    };
    return this.boxes.find((box) => this.rowOf(box) === row && isThere(box)) ?? -1;
  }

  /** @param {number} box @param {number} least In pixels. */
  outlineOf(box, least = 0) {
    const {x, y, width, height} = this.placeOf(box);
    const across = Math.round(Math.max(width, least) * 10) / 10;
    return `M${Math.round(x * 10) / 10} ${y}h${across}v${height}h${-across}z`;
  }

  elements() {
    const {labels, label} = this.scene.picture;
    const group = svg('g');
    /** @type {Map<string, string>} */
    const narrow = new Map();
    for (const box of this.boxes) {
      if (this.placeOf(box).width >= LEAST_NAMED_PIXELS) {
        group.append(this.namedBox(box));
      } else {
        const {colour} = labels[label[box]];
        narrow.set(colour, (narrow.get(colour) ?? '') + this.outlineOf(box));
      }
    }
    for (const [fill, d] of narrow) group.append(svg('path', {class: 'narrow', fill, d}));
    return [group, svg('path', {class: 'crowds', d: this.crowds()}), this.narrowMatches, this.strip];
  }

  /** @param {number} box */
  namedBox(box) {
    const {picture, zoom} = this.scene;
    const {name, colour} = picture.labels[picture.label[box]];
    const place = this.placeOf(box);
    const folded = this.foldedAt(box);
    const cells = Math.floor((place.width - 5.5) / LETTER_WIDTH);
    const caption = folded
      ? cutTo(`${countText(folded, 'row')} folded, from ${name}`, cells)
      : fittedName(name, cells);
    const element = svg('g', {class: folded ? 'folded' : box < zoom ? 'ancestor' : 'box'});
    element.append(
      svg('rect', {...place, rx: 2, fill: colour}),
      svg('text', {x: place.x + 3, y: place.y + 12}, caption),
    );
    this.named.set(box, element);
    return element;
  }

  crowds() {
    const {picture, zoom, isChart} = this.scene;
    let path = '';
    for (const {caller, left, right} of findCrowds(picture, this.boxes, isChart)) {
      const x = this.xOf(left);
      const width = this.xOf(right) - x;
      if (caller < zoom || this.foldedAt(caller) || width < LEAST_CROWD_PIXELS) continue;
      path += `M${Math.round(x)} ${this.yOf(this.rowOf(caller) + 1) + (ROW_HEIGHT - 1) / 2}h${width}`;
    }
    return path;
  }

  /** @param {(box: number) => boolean} isMatch */
  highlight(isMatch) {
    const {picture, zoom, icicle} = this.scene;
    let narrow = '';
    for (const box of this.boxes.slice(1)) {
      const element = this.named.get(box);
      if (element) element.classList.toggle('match', isMatch(box));
      else if (isMatch(box)) narrow += this.outlineOf(box, 1);
    }
    let strip = '';
    let reached = -1;
    for (const box of outermostMatches(picture, zoom, isMatch).outermost) {
      const {x, width} = this.placeOf(box);
      if (x + width < reached) continue;
      strip += `M${x} ${icicle ? 3 : this.height - 4}h${Math.max(width, 1)}`;
      reached = x + Math.max(width, 1);
    }
    setAttributes(this.narrowMatches, {d: narrow});
    setAttributes(this.strip, {d: strip});
  }
}
