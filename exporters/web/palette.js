// The colours that palette.cpp chose.

import {html} from './dom.js';

/**
 * @typedef {object} Palette
 * @property {string[]} categories
 * @property {string[]} colours The same number of shades for each category.
 */

/** @param {Palette} palette @param {number} colour An index into its colours. */
export function paint({categories, colours}, colour) {
  return {
    colour: colours[colour],
    category: categories[Math.floor((colour * categories.length) / colours.length)],
  };
}

/** @param {Palette} palette @param {string} category @param {number} strength From 0 to 1. */
export function shadeOf({categories, colours}, category, strength) {
  const shades = colours.length / categories.length;
  return colours[categories.indexOf(category) * shades + Math.round(strength * (shades - 1))];
}

/** @param {string} colour @param {string} caption */
export function legendEntry(colour, caption) {
  const swatch = html('i', {class: 'swatch'});
  swatch.style.background = colour;
  return html('span', {}, swatch, caption);
}
