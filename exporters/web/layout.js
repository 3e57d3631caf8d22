// Decides what is in view: which boxes, on which rows.

/** @typedef {{name: string, module: string, file: string, line: number, colour: string, category: string}} Label */

/**
 * Boxes are columns, in preorder. The descendants of box `i` are those from `i + 1` up to `end[i]`.
 * @typedef {object} Picture
 * @property {Label[]} labels
 * @property {ArrayLike<number>} label
 * @property {ArrayLike<number>} depth
 * @property {ArrayLike<number>} parent
 * @property {ArrayLike<number>} end
 * @property {ArrayLike<number>} start
 * @property {ArrayLike<number>} width
 * @property {ArrayLike<number>} self
 */

/** @typedef {{depth: number, folded: number}} Row One depth, or a band that stands for several. */

const MAX_DRAWN_BOXES = 20000;

/** The boxes from the root's callee to this one. @param {Picture} picture @param {number} box */
export function pathTo({parent}, box) {
  const path = [];
  for (; box > 0; box = parent[box]) path.push(box);
  return path.reverse();
}

/**
 * The zoomed box's ancestors, itself, its descendants that are wide enough to see, and those that lead to `pinned`.
 * @param {Picture} picture @param {number} zoom @param {number} pinned @param {number} leastWidth
 */
function boxesInView(picture, zoom, pinned, leastWidth) {
  const {end, width} = picture;
  const boxes = [0, ...pathTo(picture, zoom)];
  for (let box = zoom + 1; box < end[zoom];) {
    if (width[box] >= leastWidth || (box <= pinned && pinned < end[box])) boxes.push(box++);
    else box = end[box];
  }
  return boxes;
}

/**
 * A tall picture keeps its first rows, those from the zoomed box on, and those where stacks end.
 * @param {number[]} covered The share of the width that each depth fills.
 * @param {number} zoomDepth
 * @param {Set<number>} unfolded Depths that the reader has asked for.
 */
function planRows(covered, zoomDepth, unfolded) {
  const [maxRows, firstRows, contextRows, leastFolded, leastEnding] = [100, 24, 4, 3, 0.002];
  const nearZoom = (/** @type {number} */ depth) =>
    depth > zoomDepth - contextRows && depth < zoomDepth + firstRows;
  const shown = covered.map(
    (_, depth) => covered.length <= maxRows || depth < contextRows || nearZoom(depth),
  );
  const endings = covered
    .map((share, depth) => ({depth, ending: share - (covered[depth + 1] ?? 0)}))
    .filter(({depth, ending}) => !shown[depth] && ending >= leastEnding)
    .sort((a, b) => b.ending - a.ending);
  let count = firstRows;
  for (const {depth} of endings) {
    if (count >= maxRows) break;
    for (let row = depth + 1 - contextRows; row <= depth; row++) {
      count += shown[row] ? 0 : 1;
      shown[row] = true;
    }
  }
  /** @type {Row[]} */
  const rows = [];
  for (let depth = 0; depth < shown.length; depth += rows[rows.length - 1].folded || 1) {
    let end = depth;
    while (end < shown.length && !shown[end] && !unfolded.has(end)) end++;
    rows.push({depth, folded: end - depth >= leastFolded ? end - depth : 0});
  }
  return rows;
}

/**
 * Narrow boxes are given up until few enough are left to draw at once.
 * @param {Picture} picture @param {number} zoom @param {number} pinned A box that is drawn however narrow.
 * @param {number} pixels @param {Set<number>} unfolded
 */
export function layOut(picture, zoom, pinned, pixels, unfolded) {
  const {depth, width} = picture;
  for (let leastPixels = 0.1; ; leastPixels *= 2) {
    const inView = boxesInView(picture, zoom, pinned, (width[zoom] * leastPixels) / pixels);
    /** @type {number[]} */
    const covered = [];
    for (const box of inView) {
      covered[depth[box]] = (covered[depth[box]] ?? 0) + Math.min(width[box] / width[zoom], 1);
    }
    const rows = planRows(covered, depth[zoom], unfolded);
    const rowAt = new Map(rows.map((row, index) => [row.depth, index]));
    const boxes = inView.filter((box) => rowAt.has(depth[box]));
    if (boxes.length <= MAX_DRAWN_BOXES || leastPixels > 2) return {boxes, rows, rowAt};
  }
}

/**
 * Stretches of callees that are too narrow to draw. Left blank, they would pass for their caller's own time.
 * @param {Picture} picture @param {number[]} drawn In preorder. @param {boolean} isChart
 */
export function findCrowds({parent, start, width, self}, drawn, isChart) {
  /** @type {Map<number, number[]>} */
  const calleesOf = new Map(drawn.map((box) => [box, []]));
  for (const box of drawn.slice(1)) calleesOf.get(parent[box])?.push(box);
  const crowds = [];
  for (const [caller, callees] of calleesOf) {
    const hidden = callees.reduce((rest, callee) => rest - width[callee], width[caller] - self[caller]);
    // A graph has a box's own time at its right. A chart has it anywhere, so there the larger part decides.
    if (hidden <= (isChart ? self[caller] : 0)) continue;
    let left = start[caller];
    for (const callee of callees) {
      crowds.push({caller, left, right: start[callee]});
      left = start[callee] + width[callee];
    }
    crowds.push({caller, left, right: start[caller] + width[caller] - (isChart ? 0 : self[caller])});
  }
  return crowds;
}

/**
 * The matching boxes of the view that have no matching caller, so that a stack counts once. Under a matching
 * caller that is the whole view. `unsearched` is the weight whose frames the picture had no room for.
 * @param {Picture} picture @param {number} zoom @param {(box: number) => boolean} isMatch
 */
export function outermostMatches(picture, zoom, isMatch) {
  const {end, width, self} = picture;
  if (pathTo(picture, zoom).some(isMatch)) return {outermost: [zoom], unsearched: 0};
  /** @type {number[]} */
  const outermost = [];
  let unsearched = width[zoom];
  for (let box = zoom; box < end[zoom];) {
    if (box > 0 && isMatch(box)) {
      outermost.push(box);
      unsearched -= width[box];
      box = end[box];
    } else {
      unsearched -= self[box++];
    }
  }
  return {outermost, unsearched};
}
