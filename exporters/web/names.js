// The shorter forms of a function's name. src/analysis/names.cpp has the same rules, for the still picture.

const ANGLED_OPERATOR = /operator(?:<=>|<<=|>>=|->\*|<<|>>|<=|>=|->|<|>)/y;

/** `f<int>` for `f<int>(char) const`. @param {string} name */
function withoutParameters(name) {
  let rest = name;
  for (const qualifier of [' &&', ' &', ' volatile', ' const']) {
    if (rest.endsWith(qualifier)) rest = rest.slice(0, -qualifier.length);
  }
  if (!rest.endsWith(')')) return name;
  for (let at = rest.length - 1, open = 0; at > 0; at--) {
    if (rest[at] === ')') open++;
    if (rest[at] === '(' && --open === 0) {
      const head = rest.slice(0, at);
      return head.endsWith('operator') || head.endsWith(' ') ? name : head;
    }
  }
  return name;
}

/** `f<>` for `f<int>`. Rust's `<T as Trait>::f` and Java's `T.<init>` hold no arguments. @param {string} name */
function withoutTemplateArguments(name) {
  if (!name.includes('<')) return name;
  let text = '';
  let open = 0;
  let shownFrom = 0;
  for (let at = 0; at < name.length; at++) {
    if (name[at] === 'o') {
      ANGLED_OPERATOR.lastIndex = at;
      if (ANGLED_OPERATOR.test(name)) at = ANGLED_OPERATOR.lastIndex - 1;
    } else if (name[at] === '<') {
      const opensScope = at === 0 || '<.'.includes(name[at - 1]) || name.startsWith('<impl ', at);
      if ((open > 0 || !opensScope) && ++open === 1) text += `${name.slice(shownFrom, at)}<>`;
    } else if (open > 0 && name[at] === '>' && name[at - 1] !== '-' && --open === 0) {
      shownFrom = at + 1;
    }
  }
  return open === 0 ? text + name.slice(shownFrom) : name;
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
 * Without any list of parameters, also that of a function around a lambda. What follows a space or a dot is no
 * such list: `total (shop.py)`, `main.(*T).f`.
 * @param {string} name
 */
function withoutAnyParameters(name) {
  let text = '';
  let open = 0;
  let shownFrom = 0;
  for (let at = name.indexOf('('); at >= 0 && at < name.length; at++) {
    if (name[at] === '(') {
      const isList = at > 0 && !' .:<'.includes(name[at - 1]) && !name.endsWith('operator', at);
      if ((open > 0 || isList) && ++open === 1) text += name.slice(shownFrom, at);
    } else if (name[at] === ')' && open > 0 && --open === 0) {
      shownFrom = at + 1;
    }
  }
  return open === 0 ? text + name.slice(shownFrom) : name;
}

/** What names the function itself, without the types that it takes. @param {string} name */
export function ownForms(name) {
  const bare = withoutAnyParameters(withoutTemplateArguments(withoutParameters(name)));
  return [...new Set([bare, withPlainImpl(bare)])];
}

/** Every caption that `fittedName` gives is a part of one of these. @param {string} name */
export function shownForms(name) {
  const plain = withPlainImpl(withoutParameters(name));
  return [...new Set([name, plain, withoutTemplateArguments(plain)])];
}

/**
 * A name gives up its parameters, trait, template arguments and outer scopes before its end is cut.
 * @param {string} name @param {number} cells
 */
export function fittedName(name, cells) {
  if (name.length <= cells) return cutTo(name, cells);
  let text = withPlainImpl(withoutParameters(name));
  if (text.length > cells) text = withoutTemplateArguments(text);
  if (text.length > cells) text = text.replace(/::<>$/, '');
  const outerScope = /^(?:[\w.-]+\/|\(anonymous namespace\)::|[^(]*?::|[a-z]\w*\.(?=[\w.]*\.[\w<][^+]*$))/;
  while (text.length > cells && outerScope.test(text)) {
    const inner = text.replace(outerScope, '');
    // A bare `run` says less than the start of its class's name.
    if (2 * inner.length < cells) break;
    text = inner;
  }
  return cutTo(text, cells);
}

/** Letters from U+1100 on may be two cells wide. @param {string} text @param {number} cells */
export function cutTo(text, cells) {
  if (text.length <= cells && !/[\u1100-\uffff]/.test(text)) return text;
  let kept = '';
  let used = 0;
  for (const letter of text) {
    used += letter < '\u1100' ? 1 : 2;
    if (used > cells) return `${kept}…`;
    if (used < cells) kept += letter;
  }
  return text;
}
