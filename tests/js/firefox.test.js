import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {test} from 'node:test';
import {fileURLToPath} from 'node:url';
import {SHOP, folder, scorch, write} from './support.js';

const CLI = fileURLToPath(new URL('node_modules/.bin/profiler-cli', import.meta.url));

/** @param {string[]} words */
const profilerCli = (...words) =>
  execFileSync(CLI, words, {encoding: 'utf8', env: {...process.env, PROFILER_CLI_SESSION_DIR: folder}});

/**
 * Starts the loader's daemon until the test ends, and returns the function with the most self time.
 * @param {import('node:test').TestContext} context @param {string} input
 */
function load(context, input) {
  profilerCli('load', scorch('firefox.json', 'export', '-i', input, '--format', 'firefox'));
  context.after(() => profilerCli('stop'));
  return JSON.parse(profilerCli('thread', 'functions', '--json')).functions[0];
}

test("the Firefox Profiler's loader shows the hottest function, threads and categories", (context) => {
  const {name, library, selfSamples: milliseconds} = load(context, SHOP);
  assert.deepEqual([name, library, milliseconds], ['add_tax(int)', 'shop', 40]);
  assert.match(
    profilerCli('profile', 'info'),
    /shop \[tid 100\] - 7\d\.0+ms\n.*worker 1 \[tid 101\] - 1\d\.0+ms/,
  );
  assert.match(profilerCli('thread', 'samples'), /kernel .* 20 +26.3%/);
});

test('it takes folded input, which has no threads or times', (context) => {
  const {name, selfSamples} = load(context, write('in.folded', 'main;cold 1.5\nmain;hot 7\n'));
  assert.deepEqual([name, selfSamples], ['hot', 7]);
});
