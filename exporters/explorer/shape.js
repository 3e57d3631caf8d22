// Which frames of each stack are shown. The rules are those of src/analysis/reshape.cpp.

import {INLINED, RUNTIME, SCRIPT, UNNAMED} from './data.js';

/** @typedef {{inlined: boolean, recursion: boolean, runtime: boolean}} Switches What is shown. */

export const HIDDEN = -1;

export class Shape {
  /** Whether there are runtime frames to hide. */
  hasRuntime = false;

  /** @param {import('./data.js').Data} data @param {Switches} switches */
  constructor({tree, sites, functions}, switches) {
    const {size, parent, site} = tree;
    this.tree = tree;
    this.sites = sites;
    this.functionCount = functions.length;
    /** Each node's function, or HIDDEN. */
    const fn = (this.fn = new Int32Array(size));
    /** Each node, or if it is hidden the nearest of its callers that is not. */
    const shown = (this.shown = new Int32Array(size));
    const fnOf = Int32Array.from(sites, (site) => site.fn);
    const flagsOf = Uint8Array.from(sites, (site) => site.flags);
    const inScript = new Uint8Array(size);
    fn[0] = HIDDEN;
    for (let node = 1; node < size; node++) {
      const flags = flagsOf[site[node]];
      const own = fnOf[site[node]];
      const caller = shown[parent[node]];
      inScript[node] = inScript[parent[node]] | (flags & SCRIPT);
      const isRuntime = flags & RUNTIME && inScript[node];
      if (isRuntime) this.hasRuntime = true;
      const isHidden =
        (!switches.runtime && isRuntime) ||
        (!switches.inlined && flags & INLINED && caller > 0) ||
        (!switches.recursion && fn[caller] === own && !(flags & UNNAMED));
      fn[node] = isHidden ? HIDDEN : own;
      shown[node] = isHidden ? caller : node;
    }
    /** The function that each slot's stack ends in. */
    this.leaf = tree.nodeOfSlot.map((node) => fn[shown[node]]);
  }

  /** 1 for the nodes whose function is not among their callers. Summing those counts a stack once. */
  findOutermost() {
    const {fn, tree} = this;
    const isOutermost = new Uint8Array(tree.size);
    const activeUntil = new Int32Array(this.functionCount);
    for (let node = 1; node < tree.size; node++) {
      if (fn[node] === HIDDEN || activeUntil[fn[node]] > node) continue;
      isOutermost[node] = 1;
      activeUntil[fn[node]] = tree.end[node];
    }
    return isOutermost;
  }

  /** The shown nodes of some functions that have none of them among their callers. @param {boolean[]} isWanted By function. */
  callsOf(isWanted) {
    const {fn, tree} = this;
    const calls = [];
    for (let node = 1; node < tree.size;) {
      if (fn[node] === HIDDEN || !isWanted[fn[node]]) {
        node++;
      } else {
        calls.push(node);
        node = tree.end[node];
      }
    }
    return calls;
  }

  /** The shown nodes of a stack, from its root. @param {number} slot */
  pathOf(slot) {
    const {shown, tree} = this;
    const path = [];
    for (let node = shown[tree.nodeOfSlot[slot]]; node > 0; node = shown[tree.parent[node]]) path.push(node);
    return path.reverse();
  }

  /** @param {number} node */
  siteOf(node) {
    return this.sites[this.tree.site[node]];
  }

  /** 1 for each slot whose stack goes through one of the nodes. @param {number[]} nodes */
  slotsThrough(nodes) {
    const {slots, slotAt, end} = this.tree;
    const marks = new Uint8Array(slots);
    for (const node of nodes) marks.fill(1, slotAt[node], slotAt[end[node]]);
    return marks;
  }
}
