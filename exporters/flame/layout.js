// Decides what is in view: which boxes, on which rows, under which names, and what a search matches.

const MAX_DRAWN_BOXES = 4000;

/** @typedef {{depth: number, folded: number}} Row One depth, or a band that stands for several. */

/**
 * The zoomed box's ancestors, itself, and its descendants that are wide enough to see.
 * @param {Picture} picture @param {number} zoom @param {number} leastWidth
 */
function boxesInView({parent, end, width}, zoom, leastWidth) {
  const boxes = [];
  for (let box = zoom; box > 0; box = parent[box]) boxes.push(parent[box]);
  boxes.reverse();
  for (let box = zoom; box < end[zoom]; box = width[box] < leastWidth ? end[box] : box + 1) {
    if (width[box] >= leastWidth) boxes.push(box);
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
 * @param {Picture} picture @param {number} zoom @param {number} pixels @param {Set<number>} unfolded
 */
function layOut(picture, zoom, pixels, unfolded) {
  const {depth, width} = picture;
  for (let leastPixels = 0.1; ; leastPixels *= 2) {
    const inView = boxesInView(picture, zoom, (width[zoom] * leastPixels) / pixels);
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
 * @param {Picture} picture @param {number[]} drawn In preorder.
 */
function findCrowds({settings, parent, start, width, self}, drawn) {
  /** @type {Map<number, number[]>} */
  const calleesOf = new Map(drawn.map((box) => [box, []]));
  for (const box of drawn.slice(1)) calleesOf.get(parent[box])?.push(box);
  const isChart = settings.kind === 'chart';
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
 * Rust's `<a::T as Trait>::f` gives `a::T::f`, and `m::<impl Trait for T>::f` gives `m::T::f`.
 * @param {string} name
 */
function withPlainImpl(name) {
  const bracket = /<impl |^</.exec(name);
  if (!bracket) return name;
  let start = bracket.index + bracket[0].length;
  let end = Infinity;
  let at = start;
  for (let open = 1; at < name.length && open > 0; at++) {
    if (name[at] === '<') open++;
    if (name[at] === '>' && name[at - 1] !== '-') open--;
    if (open === 1 && name.startsWith(' as ', at)) end = at;
    if (open === 1 && name.startsWith(' for ', at)) start = at + ' for '.length;
  }
  if (!name.startsWith('::', at)) return name;
  return name.slice(0, bracket.index) + name.slice(start, Math.min(end, at - 1)) + name.slice(at);
}

/**
 * A name gives up its parameters, trait, template arguments and outer scopes before its end is cut.
 * @param {string} name @param {number} cells
 */
function fittedName(name, cells) {
  if (name.length <= cells) return cutTo(name, cells);
  let text = withPlainImpl(name.replace(/(?<!\s|operator)\((?:[^()]|\([^()]*\))*\)( const| &+)*$/, ''));
  for (let last = ''; text.length > cells && text !== last;) {
    last = text;
    text = text.replace(/(?<!^|\.|operator<?)<[^<>]*>/g, '\0');
  }
  text = text.replaceAll('\0', '<>');
  if (text.length > cells) text = text.replace(/::<>$/, '');
  const outerScope = /^(?:[\w.-]+\/|\(anonymous namespace\)::|[^(]*?::)/;
  while (text.length > cells && outerScope.test(text)) {
    const inner = text.replace(outerScope, '');
    // A bare `run` says less than the start of its class's name.
    if (2 * inner.length < cells) break;
    text = inner;
  }
  return cutTo(text, cells);
}

/** Letters from U+1100 on may be two cells wide. @param {string} text @param {number} cells */
function cutTo(text, cells) {
  let kept = '';
  let used = 0;
  for (const letter of text) {
    used += letter < '\u1100' ? 1 : 2;
    if (used > cells) return `${kept}…`;
    if (used < cells) kept += letter;
  }
  return text;
}

/**
 * Text that is no regular expression, such as `operator[`, is searched for as it stands.
 * @param {string} term @param {boolean} ignoreCase
 */
function patternOf(term, ignoreCase) {
  const flags = ignoreCase ? 'i' : '';
  try {
    return new RegExp(term, flags);
  } catch {
    return new RegExp(term.replace(/[^\w\s]/g, '\\$&'), flags);
  }
}

/**
 * Weight under a match counts once, however many frames of its stack match, and whether or not it is wide
 * enough to draw. `unsearched` is the weight whose frames the file had no room for.
 * @param {Picture} picture @param {number} zoom @param {boolean[]} matches By label.
 */
function measureMatches({label, end, width, self}, zoom, matches) {
  /** @type {number[]} */
  const outermost = [];
  let matched = 0;
  let searched = 0;
  for (let box = zoom; box < end[zoom];) {
    if (box > 0 && matches[label[box]]) {
      outermost.push(box);
      matched += width[box];
      box = end[box];
    } else {
      searched += self[box++];
    }
  }
  return {outermost, matched, unsearched: width[zoom] - matched - searched};
}
