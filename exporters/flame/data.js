// Unpacks the picture that pack.cpp wrote into this file, and puts its figures into words.

/**
 * @typedef {object} Settings
 * @property {'graph' | 'chart' | 'diff'} kind
 * @property {boolean} icicle
 * @property {string} title
 * @property {string[]} notes
 * @property {string} unit
 * @property {number} scale What a weight of 1 is, in the unit.
 * @property {string[]} categories
 * @property {number[]} legend Indexes into `categories`.
 * @property {string[]} colours The same number of shades for each category.
 */

/** @typedef {{name: string, module: string, file: string, line: number, colour: string, category: string}} Label */

/**
 * Boxes are columns, in preorder. The descendants of box `i` are those from `i + 1` up to `end[i]`.
 * @typedef {object} Picture
 * @property {Settings} settings
 * @property {Label[]} labels
 * @property {Int32Array} label
 * @property {Int32Array} depth
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Float64Array} start
 * @property {Float64Array} width
 * @property {Float64Array} self
 * @property {Float64Array[]} figures Samples and start time, or before and after.
 */

class ColumnReader {
  offset = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.offset++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /** Pairs of a value and how often it repeats. @param {number} count */
  runs(count) {
    const column = new Float64Array(count);
    for (let row = 0; row < count;) {
      const value = this.number();
      for (const end = row + (this.number() || count); row < end; row++) column[row] = value;
    }
    return column;
  }

  /** Zero is the next value not yet seen. @param {number} count */
  firstUses(count) {
    const column = new Int32Array(count);
    for (let row = 0, seen = 0; row < count; row++) column[row] = (this.number() || ++seen) - 1;
    return column;
  }
}

/** @param {string} base64 */
async function inflate(base64) {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let index = 0; index < packed.length; index++) packed[index] = binary.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {ColumnReader} reader */
function readLabels(reader) {
  const count = reader.number();
  const texts = reader.firstUses(3 * count);
  const lines = reader.runs(count);
  const colours = reader.runs(count);
  const [json, ...strings] = new TextDecoder().decode(reader.bytes.subarray(reader.offset)).split('\n');
  /** @type {Settings} */
  const settings = JSON.parse(json);
  const shades = settings.colours.length / settings.categories.length;
  const labels = Array.from(colours, (colour, index) => ({
    name: strings[texts[3 * index]] || 'all',
    module: strings[texts[3 * index + 1]],
    file: strings[texts[3 * index + 2]],
    line: lines[index],
    colour: settings.colours[colour],
    category: settings.categories[Math.floor(colour / shades)],
  }));
  return {settings, labels};
}

/**
 * @param {string} base64
 * @returns {Promise<Picture>}
 */
async function unpackPicture(base64) {
  const reader = new ColumnReader(await inflate(base64));
  const count = reader.number();
  const label = reader.firstUses(count);
  const [rises, gaps, width, self, ...figures] = Array.from({length: 6}, () => reader.runs(count));

  const depth = new Int32Array(count);
  const parent = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  const start = new Float64Array(count);
  const path = [0];
  for (let box = 1; box < count; box++) {
    let sibling = -1;
    for (let rise = 0; rise < rises[box]; rise++) {
      sibling = path.pop() ?? 0;
      end[sibling] = box;
    }
    depth[box] = path.length;
    parent[box] = path[path.length - 1];
    start[box] = gaps[box] + (sibling < 0 ? start[parent[box]] : start[sibling] + width[sibling]);
    path.push(box);
  }
  return {...readLabels(reader), label, depth, parent, end, start, width, self, figures};
}

/** @param {number} count @param {string} plural */
function countText(count, plural) {
  const noun = count === 1 && plural === 'samples' ? 'sample' : plural;
  return `${count.toLocaleString('en-US', {maximumFractionDigits: 6})} ${noun}`;
}

/** @type {Record<string, [number, number, string][]>} The size, decimals and symbol of each multiple. */
const MULTIPLES = {
  nanoseconds: [
    [1e9, 2, 's'],
    [1e6, 1, 'ms'],
    [1e3, 1, 'us'],
    [1, 0, 'ns'],
  ],
  bytes: [
    [1e9, 2, 'GB'],
    [1e6, 1, 'MB'],
    [1e3, 1, 'kB'],
    [1, 0, 'B'],
  ],
};

/** @param {Settings} settings @param {number} weight */
function weightText({unit, scale}, weight) {
  const value = weight * scale;
  if (!Object.hasOwn(MULTIPLES, unit)) return countText(value, unit);
  const [size, decimals, symbol] = MULTIPLES[unit].find(([size]) => value >= size) ?? MULTIPLES[unit][3];
  return `${(value / size).toFixed(decimals)} ${symbol}`;
}

/** @param {number} part @param {number} whole */
function shareText(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.005 ? '<0.01%' : `${percent.toFixed(2)}%`;
}

/**
 * The lines of a box's tooltip, below its name.
 * @param {Picture} picture @param {number} box @param {number} zoom
 */
function describeBox({settings, labels, label, width, self, figures}, box, zoom) {
  const {category, module, file, line} = labels[label[box]];
  const [first, second] = figures.map((column) => column[box]);
  const weight = (/** @type {number} */ value) => weightText(settings, value);
  if (settings.kind === 'diff') {
    const sign = second < first ? '-' : '+';
    const change = Math.abs(second - first);
    const relative = first > 0 ? ` (${sign}${shareText(change, first)})` : '';
    return [
      `${weight(first)} before, ${weight(second)} after`,
      `${sign}${weight(change)}${relative}: ${category}`,
    ];
  }
  const amounts = [weight(width[box])];
  if (settings.unit !== 'samples') amounts.push(countText(first, 'samples'));
  amounts.push(`${shareText(width[box], width[0])} of all`);
  if (zoom > 0 && box >= zoom) amounts.push(`${shareText(width[box], width[zoom])} of the view`);
  const lines = [amounts.join(', ')];
  if (self[box] > 0) lines.push(`self ${weight(self[box])}, ${shareText(self[box], width[0])}`);
  if (settings.kind === 'chart' && second > 0) lines.push(`starts at ${(second / 1e6).toFixed(3)} s`);
  if (box > 0) lines.push(module ? `${category}, in ${module}` : category);
  if (file) lines.push(line > 0 ? `${file}:${line}` : file);
  return lines;
}
