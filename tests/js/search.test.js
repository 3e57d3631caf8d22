import assert from 'node:assert/strict';
import {test} from 'node:test';
import {addressName, pathSteps, pathText} from '../../exporters/web/address.js';
import {fittedName} from '../../exporters/web/names.js';
import {compilePattern} from '../../exporters/web/pattern.js';
import {NameIndex} from '../../exporters/web/search.js';

const NAMES = [
  'clang::Sema::ActOnCall(clang::Expr*) const',
  'clang::ParseAST(clang::Sema&, bool)',
  'std::vector<clang::Sema*, std::allocator<clang::Sema*> >::push_back(clang::Sema* const&)',
  'run(clang::Sema&)::{lambda(int)#1}::operator()(int) const',
  'ns::(anonymous namespace)::Table<int>::operator<<(std::string)',
  '<alloc::vec::Vec<T> as core::ops::Drop>::drop',
  'core::cmp::<impl core::cmp::Ord for u64>::cmp',
  'net/http.(*Server).Serve',
  'com.shop.books.Ledger.total(Order)',
  'Ledger.total (shop.py)',
  '[libc.so.6]',
];
const index = new NameIndex(NAMES);

/** @param {string} term */
function found(term) {
  const {matches, reading} = index.find(term, false);
  return [matches.flatMap((isMatch, name) => (isMatch ? [name] : [])), reading];
}

test('every caption finds its function, as text', () => {
  for (const [number, name] of NAMES.entries()) {
    for (let cells = 3; cells <= name.length; cells++) {
      const {matches, reading} = index.find(fittedName(name, cells), false);
      assert.ok(matches[number] && !reading, fittedName(name, cells));
    }
  }
});

test('the types that a function takes count only when asked for, or when nothing else matches', () => {
  assert.deepEqual(found('Sema'), [[0], '']);
  assert.deepEqual(found('(clang::Sema&'), [[1, 3], '']);
  assert.deepEqual(found('Order'), [[8], 'only in parameters']);
  assert.deepEqual(found('clang::P…AST'), [[1], '']);
  assert.deepEqual(found('Drop'), [[5], '']);
  assert.deepEqual(found('shop.py'), [[9], '']);
  assert.deepEqual(found('*Server'), [[7], '']);
});

test('what is read as a pattern says so, and a name in square brackets never is one', () => {
  assert.deepEqual(found('Parse|Serve$'), [[1, 7], 'as a pattern']);
  assert.deepEqual(found('/^[cn]et/'), [[7], 'as a pattern']);
  assert.deepEqual(found('[waiting]'), [[], '']);
  assert.deepEqual(found('operator['), [[], '']);
  assert.deepEqual(found('(a)\\1'), [[], 'not a usable pattern: back references are not supported']);
  assert.deepEqual(found('(a{999}){999}'), [[], 'not a usable pattern: it is too long']);
});

test('patterns agree with the built-in ones', () => {
  let seed = 1;
  /** @template T @param {ArrayLike<T>} choices */
  const any = (choices) => choices[(seed = (seed * 48271) % 0x7fffffff) % choices.length];
  /** @param {number} depth @returns {string} */
  const pattern = (depth) => {
    const letter = () => any(['a', 'b', 'A', ':', '.', '[ab]', '[^a]', '\\w', '\\W', '\\x61']);
    const repeat = () => any(['', '', '*', '+', '?', '*?', '{2}', '{0,2}', '{1,}']);
    if (depth === 0) return any([letter() + repeat(), letter(), any(['^', '$', '\\b', '\\B'])]);
    const [first, second] = [pattern(depth - 1), pattern(depth - 1)];
    const around = any(['?=', '?!', '?<=', '?<!']);
    return any([
      first + second,
      first + second,
      `${first}|${second}`,
      `(${first})${repeat()}`,
      `(${around}${first})${second}`,
    ]);
  };
  for (let round = 0; round < 2000; round++) {
    const [source, ignoreCase] = [pattern(3), any([false, true])];
    const [ours, theirs] = [compilePattern(source, ignoreCase), new RegExp(source, ignoreCase ? 'i' : '')];
    for (let length = 0; length < 8; length++) {
      const text = Array.from({length}, () => any('aabA:')).join('');
      assert.equal(ours(text), theirs.test(text), `${source} on "${text}"`);
    }
  }
});

test('a pattern that would backtrack for ever ends', () => {
  const name = 'scope::'.repeat(500);
  assert.equal(compilePattern('(.*::)*Foo', false)(name), false);
  assert.equal(compilePattern('^(?=(.*::)*Foo)', false)(`${name}Foo`), true);
});

test('an address keeps a path, and tells long names apart', () => {
  const steps = ['main', 'a;b', 'walk', 'walk', 'walk', 'f(int*)', `${NAMES[0]}1`, `${NAMES[0]}2`].map(
    addressName,
  );
  assert.deepEqual(pathSteps(pathText(steps)), steps);
  assert.equal(new Set(steps).size, 6);
});
