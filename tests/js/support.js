import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

/** 100 ms of a made-up program, described in tests/profile/example_profiles.h. */
export const SHOP = fileURLToPath(new URL('../profile/version1.data', import.meta.url));

export const folder = mkdtempSync(join(tmpdir(), 'scorch-js-'));
process.on('exit', () => rmSync(folder, {recursive: true}));

/** Returns the file's path. @param {string} name @param {string | Buffer} content */
export function write(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** Runs scorch with `-o name`, and returns that file's path. @param {string} name @param {string[]} words */
export function scorch(name, ...words) {
  execFileSync(process.env.SCORCH ?? 'scorch', [...words, '-o', name], {cwd: folder, stdio: 'pipe'});
  return join(folder, name);
}

/** What scorch prints with `--json`. @param {string[]} words */
export function json(...words) {
  const options = {
    cwd: folder,
    encoding: /** @type {const} */ ('utf8'),
    stdio: /** @type {const} */ ('pipe'),
  };
  return JSON.parse(execFileSync(process.env.SCORCH ?? 'scorch', [...words, '--json'], options));
}
