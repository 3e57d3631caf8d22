// Grows the boxes of a flame graph from the tree of stacks, no further than they are wide enough to see.

import {isAddressOf} from '../web/address.js';
import {Grouper} from './grouper.js';
import {HIDDEN} from './shape.js';

/**
 * @typedef {import('./weights.js').Sums} Sums
 * @typedef {import('./shape.js').Shape} Shape
 * @typedef {import('./data.js').Site} Site
 * @typedef {number[] | Int32Array} Members The calls that one box merges, each as three numbers: its node, and the range of slots that it weighs.
 * @typedef {(shape: Shape, sums: Sums, members: Members) => Members} Direction
 *
 * @typedef {object} Plan
 * @property {Site} root
 * @property {Members} rootRanges As members, of which only the ranges matter.
 * @property {Members} first What stands on the root.
 * @property {Direction} next
 * @property {Sums} width
 
 * @property {string[]} zoom A path of names, as an address has it.
 * @property {number} leastShare Of the zoomed box.
 */

/** @type {Direction} */
export function toCallees({fn, tree: {end, slotAt}}, sums, members) {
  const callees = [];
  for (let index = 0; index < members.length; index += 3) {
    const last = end[members[index]];
    for (let node = members[index] + 1; node < last;) {
      const low = slotAt[node];
      const high = slotAt[end[node]];
      const hasWeight = sums[high] > sums[low];
      if (hasWeight && fn[node] !== HIDDEN) callees.push(node, low, high);
      node = hasWeight && fn[node] === HIDDEN ? node + 1 : end[node];
    }
  }
  return callees;
}

/** @type {Direction} */
export function toCallers({shown, tree: {parent}}, _, members) {
  const callers = new Int32Array(members.length);
  let size = 0;
  for (let index = 0; index < members.length; index += 3) {
    callers[size] = shown[parent[members[index]]];
    callers[size + 1] = members[index + 1];
    callers[size + 2] = members[index + 2];
    if (callers[size] > 0) size += 3;
  }
  return size < members.length ? callers.subarray(0, size) : callers;
}

/** Each with all that it calls. @param {Shape} shape @param {number[]} nodes */
export function membersOf({tree: {slotAt, end}}, nodes) {
  const members = [];
  for (const node of nodes) members.push(node, slotAt[node], slotAt[end[node]]);
  return members;
}

/** The end of each stack that has weight. @param {Shape} shape @param {Sums} sums */
export function leavesOf({shown, tree: {nodeOfSlot}}, sums) {
  const members = new Int32Array(3 * nodeOfSlot.length);
  let size = 0;
  for (let slot = 0; slot < nodeOfSlot.length; slot++) {
    if (sums[slot + 1] === sums[slot] || shown[nodeOfSlot[slot]] === 0) continue;
    members[size++] = shown[nodeOfSlot[slot]];
    members[size++] = slot;
    members[size++] = slot + 1;
  }
  return members.subarray(0, size);
}

/** @param {Sums} sums @param {Members} members */
export function weigh(sums, members) {
  let weight = 0;
  for (let index = 0; index < members.length; index += 3)
    weight += sums[members[index + 2]] - sums[members[index + 1]];
  return weight;
}

/** Boxes, added in preorder. */
export class Boxes {
  /** @type {Site[]} */ labels = [];
  /** @type {number[]} */ label = [];
  /** @type {number[]} */ depth = [];
  /** @type {number[]} */ parent = [];
  /** @type {number[]} */ end = [];
  /** @type {number[]} */ start = [];
  /** @type {number[]} */ width = [];
  /** @type {number[]} */ self = [];
  /** @type {Members[]} */ members = [];
  zoom = 0;

  /** @param {Site} site @param {number} parent @param {number} start @param {number} width */
  add(site, parent, start, width) {
    const box = this.labels.push(site) - 1;
    this.label.push(box);
    this.depth.push(box === 0 ? 0 : this.depth[parent] + 1);
    this.parent.push(parent);
    this.end.push(box + 1);
    this.start.push(start);
    this.width.push(width);
    this.self.push(width);
    return box;
  }

  finish() {
    const {end, parent} = this;
    for (let box = end.length - 1; box > 0; box--) end[parent[box]] = Math.max(end[parent[box]], end[box]);
    return this;
  }
}

/** A zoom that names what the selection lacks goes as far as it can. @param {Shape} shape @param {Plan} plan */
export function growGraph(shape, plan) {
  const boxes = new Boxes();
  const grouper = new Grouper(shape, plan.width);
  const pending = [
    {
      site: plan.root,
      parent: 0,
      start: 0,
      members: plan.rootRanges,
      width: weigh(plan.width, plan.rootRanges),
    },
  ];
  let isZooming = true;
  for (let next; (next = pending.pop());) {
    const box = boxes.add(next.site, next.parent, next.start, next.width);
    const {members} = next;
    boxes.members.push(members);
    const above = box === 0 ? plan.first : plan.next(shape, plan.width, members);
    const step = isZooming ? plan.zoom[boxes.depth[box]] : undefined;
    let groups = step === undefined ? [] : grouper.split(above, (site) => isAddressOf(step, site.name));
    const onPath = groups.find((group) => group.members);
    if (!onPath) {
      if (isZooming) boxes.zoom = box;
      isZooming = false;
      groups = grouper.split(above, (_, width) => width >= boxes.width[boxes.zoom] * plan.leastShare);
    }
    let right = next.start + groups.reduce((sum, group) => sum + group.width, 0);
    boxes.self[box] -= right - next.start;
    for (const group of groups.reverse()) {
      right -= group.width;
      if (!group.members || (onPath && group !== onPath)) continue;
      pending.push({site: group.site, parent: box, start: right, members: group.members, width: group.width});
    }
  }
  return boxes.finish();
}

/** A box that is no function. @param {string} name @param {string} colour @returns {Site} */
export function rootSite(name, colour) {
  return {name, colour, category: '', module: '', file: '', line: 0, fn: HIDDEN, flags: 0, isWait: false};
}
