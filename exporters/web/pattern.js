// Regular expressions in time proportional to the text. The browser's own backtrack, so that `(.*::)*Foo` never
// ends on a long C++ name. They are used here only to check the syntax and to test single letters.

/**
 * A part of a pattern builds its states in front of `next`, and returns the first.
 * @typedef {(machine: Machine, next: number) => number} Part
 * @typedef {(text: string) => (at: number) => boolean} Assertion
 * @typedef {{next: number[], letter?: RegExp, assertion?: number}} Step
 * @typedef {{steps: number[], accepts: boolean, after: Map<number, StepSet>}} StepSet
 */

const MAX_STEPS = 5000;
const MAX_STEP_SETS = 5000;
const MAX_ASSERTIONS = 14;
const TOKEN =
  /\(\?(?:<?[=!]|:|<\w+>)|\[(?:\\.|[^\]\\])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|.)|(?:[*+?]|\{\d+(?:,\d*)?\})\??|./gs;

/** Follows every way through a pattern at once, and remembers where each letter led. */
class Machine {
  /** @type {Step[]} Step 0 accepts. */
  steps = [{next: []}];
  /** @type {Assertion[]} */
  assertions = [];
  /** @type {Map<string, StepSet>} */
  sets = new Map();

  /** @param {Part} part @param {boolean} backwards */
  constructor(part, backwards) {
    this.backwards = backwards;
    this.first = part(this, 0);
  }

  /** @param {Step} step */
  add(step) {
    if (this.steps.length > MAX_STEPS || this.assertions.length > MAX_ASSERTIONS)
      throw Error('it is too long');
    return this.steps.push(step) - 1;
  }

  /** @param {number[]} from @param {number} holding A bit for each assertion that holds here. */
  setOf(from, holding) {
    const reached = new Set(from);
    for (const index of reached) {
      const {letter, assertion, next} = this.steps[index];
      if (!letter && (assertion === undefined || (holding >> assertion) & 1))
        next.forEach((n) => reached.add(n));
    }
    const steps = [...reached]
      .filter((index) => index === 0 || this.steps[index].letter)
      .sort((a, b) => a - b);
    if (this.sets.size > MAX_STEP_SETS) {
      for (const set of this.sets.values()) set.after.clear();
      this.sets.clear();
    }
    const set = this.sets.get(String(steps)) ?? {steps, accepts: steps[0] === 0, after: new Map()};
    this.sets.set(String(steps), set);
    return set;
  }

  /** Calls `found` with each place where a match ends, until it returns true. @param {string} text @param {(at: number) => boolean} found */
  scan(text, found) {
    const tests = this.assertions.map((assertion) => assertion(text));
    let set = this.sets.get('') ?? this.setOf([], 0);
    for (let done = 0; done <= text.length; done++) {
      const at = this.backwards ? text.length - done : done;
      const code = done === 0 ? 0 : text.charCodeAt(this.backwards ? at : at - 1);
      let holding = 0;
      for (let index = 0; index < tests.length; index++) holding |= Number(tests[index](at)) << index;
      let next = set.after.get((holding << 16) | code);
      if (!next) {
        const taken = set.steps.filter((index) => this.steps[index].letter?.test(String.fromCharCode(code)));
        next = this.setOf([this.first, ...taken.map((index) => this.steps[index].next[0])], holding);
        set.after.set((holding << 16) | code, next);
      }
      set = next;
      if (set.accepts && found(at)) return true;
    }
    return false;
  }
}

/** @param {string} text @param {number} at */
const isBoundary = (text, at) => /\w/.test(text[at - 1] ?? '') !== /\w/.test(text[at] ?? '');

/** @type {Record<string, Assertion>} */
const ANCHORS = {
  '^': () => (at) => at === 0,
  $: (text) => (at) => at === text.length,
  '\\b': (text) => (at) => isBoundary(text, at),
  '\\B': (text) => (at) => !isBoundary(text, at),
};

/** @param {Assertion} assertion @returns {Part} */
function asserting(assertion) {
  return (machine, next) => {
    if (!machine.assertions.includes(assertion)) machine.assertions.push(assertion);
    return machine.add({assertion: machine.assertions.indexOf(assertion), next: [next]});
  };
}

/** What lies ahead of each place is found by one scan from the end. @param {string} opening @param {Part} inner */
function lookingAround(opening, inner) {
  const machine = new Machine(inner, !opening.includes('<'));
  return asserting((text) => {
    const matches = new Uint8Array(text.length + 1);
    machine.scan(text, (at) => ((matches[at] = 1), false));
    return (at) => (matches[at] === 1) === opening.endsWith('=');
  });
}

/** @param {Part} part @param {string} quantifier @returns {Part} */
function repeating(part, quantifier) {
  const bounds = {'*': '0,', '+': '1,', '?': '0,1'}[quantifier[0]] ?? quantifier.replace(/[{}?]/g, '');
  const [least, most = least] = bounds.split(',').map((bound) => (bound === '' ? Infinity : Number(bound)));
  return (machine, next) => {
    let first = next;
    if (most === Infinity) {
      first = machine.add({next: [next]});
      machine.steps[first].next.push(part(machine, first));
    } else {
      for (let count = least; count < most; count++)
        first = machine.add({next: [part(machine, first), next]});
    }
    for (let count = 0; count < least; count++) first = machine.add({next: [part(machine, first)]});
    return first;
  };
}

/** Takes tokens up to the end of the group. @param {string[]} tokens @param {string} flags @returns {Part} */
function parseGroup(tokens, flags) {
  /** @type {Part[][]} */
  const choices = [[]];
  for (let token; (token = tokens.shift()) && token !== ')';) {
    const parts = choices[choices.length - 1];
    if (token === '|') {
      choices.push([]);
    } else if (token[0] === '(') {
      const inner = parseGroup(tokens, flags);
      parts.push(/[=!]$/.test(token) ? lookingAround(token, inner) : inner);
    } else if (/^(?:[*+?]|\{\d)/.test(token)) {
      if (parts.length === 0) throw Error('flags are not supported');
      parts.push(repeating(/** @type {Part} */ (parts.pop()), token));
    } else if (Object.hasOwn(ANCHORS, token)) {
      parts.push(asserting(ANCHORS[token]));
    } else if (/^\\[1-9k]/.test(token)) {
      throw Error('back references are not supported');
    } else {
      const letter = new RegExp(token, flags);
      parts.push((machine, next) => machine.add({letter, next: [next]}));
    }
  }
  return (machine, next) => {
    const inFront = (/** @type {number} */ after, /** @type {Part} */ part) => part(machine, after);
    const firsts = choices.map((parts) =>
      machine.backwards ? parts.reduce(inFront, next) : parts.reduceRight(inFront, next),
    );
    return machine.add({next: firsts});
  };
}

/**
 * Throws SyntaxError for what is no regular expression, and Error for one that cannot be run.
 * @param {string} source @param {boolean} ignoreCase @returns {(text: string) => boolean}
 */
export function compilePattern(source, ignoreCase) {
  const {flags} = new RegExp(source, ignoreCase ? 'i' : '');
  const machine = new Machine(parseGroup([...(source.match(TOKEN) ?? [])], flags), false);
  return (text) => machine.scan(text, () => true);
}
