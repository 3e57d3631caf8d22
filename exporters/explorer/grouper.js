// Merges the calls that stand on a box into one group for each function.

/**
 * @typedef {import('./weights.js').Sums} Sums
 * @typedef {import('./shape.js').Shape} Shape
 * @typedef {import('./data.js').Site} Site
 * @typedef {import('./graph.js').Members} Members
 */

/** @typedef {{site: Site, width: number, members: Members | null}} Group */

/** Its scratch space is clear between uses. */
export class Grouper {
  siteOfMember = new Int32Array();

  /** @param {Shape} shape @param {Sums} sums */
  constructor(shape, sums) {
    this.shape = shape;
    this.sums = sums;
    this.weightOf = new Float64Array(shape.sites.length);
    this.countOf = new Int32Array(shape.sites.length);
    /** Where in the sorted members a site's next one goes, or -1. */
    this.placeOf = new Int32Array(shape.sites.length);
  }

  /** Returns the sites that the members have, in order. @param {Members} members */
  tally(members) {
    if (this.siteOfMember.length < members.length / 3) this.siteOfMember = new Int32Array(members.length / 3);
    const {sums, weightOf, countOf, siteOfMember} = this;
    const siteOf = this.shape.tree.site;
    const seen = [];
    for (let index = 0, member = 0; index < members.length; index += 3) {
      const site = (siteOfMember[member++] = siteOf[members[index]]);
      if (countOf[site]++ === 0) seen.push(site);
      weightOf[site] += sums[members[index + 2]] - sums[members[index + 1]];
    }
    return seen.sort((a, b) => a - b);
  }

  /**
   * A group for each function, in name order, under its heaviest line. Those that pass get their members.
   * @param {Members} members @param {(site: Site, width: number) => boolean} passes @returns {Group[]}
   */
  split(members, passes) {
    const seen = this.tally(members);
    const {weightOf, countOf, placeOf} = this;
    const {sites} = this.shape;
    const groups = [];
    let size = 0;
    for (let first = 0, end = 0; first < seen.length; first = end) {
      let [heaviest, width] = [seen[first], 0];
      for (; end < seen.length && sites[seen[end]].fn === sites[seen[first]].fn; end++) {
        if (weightOf[seen[end]] > weightOf[heaviest]) heaviest = seen[end];
        width += weightOf[seen[end]];
      }
      const isKept = width > 0 && passes(sites[heaviest], width);
      const start = size;
      for (let index = first; index < end; index++) {
        const site = seen[index];
        placeOf[site] = isKept ? size : -1;
        if (isKept) size += 3 * countOf[site];
        weightOf[site] = countOf[site] = 0;
      }
      groups.push({site: sites[heaviest], width, start, end: size});
    }
    const sorted = groups.length > 1 && size > 0 ? this.sort(members, size) : null;
    return groups.map(({site, width, start, end}) => ({
      site,
      width,
      members: end > start ? (sorted?.subarray(start, end) ?? members) : null,
    }));
  }

  /** @param {Members} members @param {number} size */
  sort(members, size) {
    const {placeOf, siteOfMember} = this;
    const sorted = new Int32Array(size);
    for (let index = 0, member = 0; index < members.length; index += 3, member++) {
      const place = placeOf[siteOfMember[member]];
      if (place < 0) continue;
      sorted[place] = members[index];
      sorted[place + 1] = members[index + 1];
      sorted[place + 2] = members[index + 2];
      placeOf[siteOfMember[member]] = place + 3;
    }
    return sorted;
  }
}
