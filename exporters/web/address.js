// Keeps a view in the page's address. It goes by names, so that it means the same in a picture drawn later.

import {fittedName} from './names.js';

const MAX_NAME_LETTERS = 32;

/** @param {string} text */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

/** A name as an address spells it: a long one by its most telling part and a hash of the whole. @param {string} name */
export function addressName(name) {
  if (name.length <= MAX_NAME_LETTERS && !/[;*~]/.test(name)) return name;
  return `${fittedName(name, MAX_NAME_LETTERS - 8).replace(/[^\w:.]/g, '')}~${hashOf(name).toString(36)}`;
}

/** Far quicker than spelling the name. @param {string} step From `addressName`. @param {string} name */
export function isAddressOf(step, name) {
  return step.includes('~') ? step.endsWith(`~${hashOf(name).toString(36)}`) : step === name;
}

/** "main;walk*3;leaf" @param {string[]} steps From `addressName`. */
export function pathText(steps) {
  const runs = [];
  for (let first = 0, end = 0; first < steps.length; first = end) {
    while (steps[end] === steps[first]) end++;
    runs.push(end - first > 1 ? `${steps[first]}*${end - first}` : steps[first]);
  }
  return runs.join(';');
}

/** @param {string} text @returns {string[]} */
export function pathSteps(text) {
  return (text ? text.split(';') : []).flatMap((run) => {
    const [step, times] = run.split('*');
    return Array(/^\d{1,6}$/.test(times) ? Number(times) : 1).fill(step);
  });
}

export function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

let addressTimer = 0;

/**
 * Empty values are left out. A step is one that Back undoes.
 * @param {Record<string, string>} fields @param {boolean} isStep
 */
export function writeAddress(fields, isStep) {
  clearTimeout(addressTimer);
  const given = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  if (String(given) === String(readAddress())) return;
  const readable = String(given).replace(/%3A|%3B|%2C|%7E|%2F/g, decodeURIComponent);
  // Browsers refuse changes that come as fast as a held key's, some by throwing. The last must still arrive.
  try {
    history[isStep ? 'pushState' : 'replaceState'](null, '', `#${readable}`);
  } catch {}
  if (String(given) !== String(readAddress()))
    addressTimer = window.setTimeout(writeAddress, 1000, fields, isStep);
}
