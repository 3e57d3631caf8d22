// Decides which names a search means.

import {ownForms, shownForms} from './names.js';
import {compilePattern} from './pattern.js';

/**
 * @typedef {object} Found
 * @property {boolean[]} matches By name.
 * @property {string} reading How the term was read, if not as plain text in the functions' own names.
 */

export class NameIndex {
  /** @type {Map<(name: string) => string[], string[][]>} */
  forms = new Map();

  /** @param {string[]} names */
  constructor(names) {
    this.names = names;
  }

  /** Null if no name passes. @param {(name: string) => string[]} formsOf @param {(text: string) => boolean} passes */
  filter(formsOf, passes) {
    const forms = this.forms.get(formsOf) ?? this.names.map(formsOf);
    this.forms.set(formsOf, forms);
    const matches = forms.map((texts) => texts.some(passes));
    return matches.includes(true) ? matches : null;
  }

  /**
   * The types that a function takes count only if the term spells them out, or no function's own name matches.
   * @param {(text: string) => boolean} passes @param {boolean} hasBrackets @param {string} reading
   * @returns {Found | null}
   */
  lookFor(passes, hasBrackets, reading) {
    const own = hasBrackets ? null : this.filter(ownForms, passes);
    const matches = own ?? this.filter(shownForms, passes);
    if (!matches) return null;
    return {matches, reading: own || hasBrackets ? reading : `${reading} only in parameters`.trim()};
  }

  /**
   * Text that some name holds is text, and so is a name in square brackets such as `[cut]`. Anything else that
   * looks like a regular expression is one, as is whatever stands between slashes.
   * @param {string} typed @param {boolean} ignoreCase @returns {Found}
   */
  find(typed, ignoreCase) {
    const term = typed.trim();
    const fold = (/** @type {string} */ text) => (ignoreCase ? text.toLowerCase() : text);
    const slashed = /^\/(.+)\/$/.exec(term)?.[1];
    // An ellipsis stands for what a caption had no room for.
    const [start, rest = ''] = fold(term).split(/(?<=.)…/);
    const nothing = (/** @type {string} */ reading) => ({matches: this.names.map(() => false), reading});
    const asText = slashed
      ? null
      : this.lookFor(
          (text) => fold(text).includes(start) && fold(text).includes(rest),
          /[(<]/.test(term),
          '',
        );
    if (asText) return asText;
    if (!slashed && (!/[\\^$.*+?()[{|]/.test(term) || /^\[[^\]]*\]$|operator(?:\[\]|\(\))/.test(term)))
      return nothing('');
    try {
      const source = slashed ?? term;
      const passes = compilePattern(source, ignoreCase);
      return this.lookFor(passes, /\\\(|(?<!\?)</.test(source), 'as a pattern') ?? nothing('as a pattern');
    } catch (error) {
      const isText = error instanceof SyntaxError && !slashed;
      return nothing(isText ? '' : `not a usable pattern: ${/** @type {Error} */ (error).message}`);
    }
  }
}
