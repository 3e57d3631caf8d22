// The page's one tooltip. Screen readers speak it.

import {html} from './dom.js';
import {cutTo} from './names.js';

export const tooltip = html('div', {id: 'tooltip', role: 'status', hidden: ''});

/** Beside a point of the window. @param {string} title @param {string[]} lines @param {number} x @param {number} y */
export function showTooltip(title, lines, x, y) {
  tooltip.replaceChildren(html('b', {}, cutTo(title, 1000)), ...lines.map((line) => html('p', {}, line)));
  tooltip.hidden = false;
  const top = y + 20 + tooltip.offsetHeight < innerHeight ? y + 20 : y - 12 - tooltip.offsetHeight;
  const left = Math.min(x + 12, innerWidth - tooltip.offsetWidth - 8);
  tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
