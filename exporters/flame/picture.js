// Unpacks the picture that pack.cpp wrote into this file.

import {paint} from '../web/palette.js';

/**
 * @typedef {object} Header
 * @property {'graph' | 'chart' | 'diff'} kind
 * @property {boolean} icicle
 * @property {string} title
 * @property {string[]} notes
 * @property {string[]} legend Categories.
 *
 * @typedef {Header & import('../web/words.js').Measure & import('../web/palette.js').Palette} Settings
 * @typedef {ReturnType<typeof unpackPicture>} PackedPicture Its figures are samples and start time, or before and after.
 */

/** @param {import('../web/columns.js').ColumnReader} reader */
function readLabels(reader) {
  const count = reader.number();
  const texts = reader.firstUses(3 * count);
  const lines = reader.runs(count);
  const colours = reader.runs(count);
  const [json, ...strings] = reader.lines();
  /** @type {Settings} */
  const settings = JSON.parse(json);
  const labels = Array.from(colours, (colour, index) => ({
    name: strings[texts[3 * index]] || 'all',
    nameIndex: texts[3 * index],
    module: strings[texts[3 * index + 1]],
    file: strings[texts[3 * index + 2]],
    line: lines[index],
    ...paint(settings, colour),
  }));
  // Paths share the table with names, and must not be found by a search.
  const names = strings.map(() => '');
  for (const {name, nameIndex} of labels.slice(1)) names[nameIndex] = name;
  return {settings, labels, names};
}

/** @param {import('../web/columns.js').ColumnReader} reader */
export function unpackPicture(reader) {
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
