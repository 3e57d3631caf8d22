// Draws the boxes.

const ROW_HEIGHT = 17;
const LETTER_WIDTH = 6.7;
const STRIP_HEIGHT = 8;
const LEAST_CROWD_PIXELS = 3;

/**
 * @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text]
 */
function svgElement(tag, attributes, text) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
  if (text) element.textContent = text;
  return element;
}

class Frames {
  svg = svgElement('svg', {id: 'frames'});
  /** @type {Map<Element, {box: number, folded: number}>} */
  drawn = new Map();
  /** Marks where the matches lie, even those too narrow to draw. */
  strip = svgElement('path', {id: 'strip'});
  zoom = 0;
  pixels = 1;
  stripY = 0;

  /** @param {Picture} picture */
  constructor(picture) {
    this.picture = picture;
  }

  /** @param {number} weight From the left of the whole picture. */
  xOf(weight) {
    return ((weight - this.picture.start[this.zoom]) * this.pixels) / this.picture.width[this.zoom];
  }

  /** A box's left edge and width. The zoomed box's ancestors fill the view. @param {number} box */
  spanOf(box) {
    const {start, width} = this.picture;
    return box < this.zoom
      ? [0, this.pixels]
      : [this.xOf(start[box]), (width[box] * this.pixels) / width[this.zoom]];
  }

  /**
   * Returns the height.
   * @param {number} zoom @param {number} pixels @param {Set<number>} unfolded
   */
  draw(zoom, pixels, unfolded) {
    Object.assign(this, {zoom, pixels});
    const {depth, settings} = this.picture;
    const {boxes, rows, rowAt} = layOut(this.picture, zoom, pixels, unfolded);
    // One more row than the boxes need, for the callees of the last.
    const height = (rows.length + 1) * ROW_HEIGHT + STRIP_HEIGHT;
    const yOf = (/** @type {number} */ row) =>
      settings.icicle ? STRIP_HEIGHT + row * ROW_HEIGHT : (rows.length - row) * ROW_HEIGHT;
    const rowOf = (/** @type {number} */ box) => rowAt.get(depth[box]) ?? 0;
    const group = svgElement('g', {});
    this.drawn.clear();
    for (const box of boxes) {
      const {folded} = rows[rowOf(box)];
      const element = this.boxElement(box, yOf(rowOf(box)), folded);
      this.drawn.set(element, {box, folded});
      group.append(element);
    }
    let crowds = '';
    for (const {caller, left, right} of findCrowds(this.picture, boxes)) {
      const x = this.xOf(left);
      const width = this.xOf(right) - x;
      if (caller < zoom || rows[rowOf(caller)].folded || width < LEAST_CROWD_PIXELS) continue;
      crowds += `M${Math.round(x)} ${yOf(rowOf(caller) + 1) + (ROW_HEIGHT - 1) / 2}h${width}`;
    }
    this.stripY = settings.icicle ? 3 : height - 4;
    this.svg.setAttribute('height', String(height));
    this.svg.replaceChildren(group, svgElement('path', {id: 'crowds', d: crowds}), this.strip);
    return height;
  }

  /** @param {number} box @param {number} y @param {number} folded */
  boxElement(box, y, folded) {
    const {name, colour} = this.picture.labels[this.picture.label[box]];
    const [x, pixels] = this.spanOf(box);
    const caption = folded ? `${countText(folded, 'rows')} folded, from ${name}` : name;
    const element = svgElement('g', {class: folded ? 'folded' : box < this.zoom ? 'ancestor' : 'box'});
    const width = pixels > 2 ? pixels - 0.5 : pixels;
    element.append(
      svgElement('title', {}, caption),
      svgElement('rect', {x, y, width, height: ROW_HEIGHT - 1, rx: pixels > 6 ? 2 : 0, fill: colour}),
    );
    const cells = Math.floor((pixels - 6) / LETTER_WIDTH);
    if (cells >= 3) {
      element.append(
        svgElement('text', {x: x + 3, y: y + 12}, (folded ? cutTo : fittedName)(caption, cells)),
      );
    }
    return element;
  }

  /** @param {boolean[] | null} matches By label; null when nothing is searched for. @param {number[]} outermost */
  highlight(matches, outermost) {
    this.svg.classList.toggle('searching', matches !== null);
    for (const [element, {box}] of this.drawn) {
      element.classList.toggle('match', box > 0 && matches !== null && matches[this.picture.label[box]]);
    }
    let path = '';
    let reached = -1;
    for (const box of outermost) {
      const [x, pixels] = this.spanOf(box);
      if (x + pixels < reached) continue;
      path += `M${x} ${this.stripY}h${Math.max(pixels, 1)}`;
      reached = x + Math.max(pixels, 1);
    }
    this.strip.setAttribute('d', path);
  }
}
