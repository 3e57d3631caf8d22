// Makes elements. Names, paths and source only ever reach the page through these, as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const element = document.createElementNS('http://www.w3.org/1999/xhtml', tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
export function svg(tag, attributes = {}, text) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  setAttributes(element, attributes);
  if (text) element.textContent = text;
  return element;
}

/** @param {Element} element @param {Record<string, string | number>} attributes */
export function setAttributes(element, attributes) {
  for (const name in attributes) element.setAttribute(name, String(attributes[name]));
}

/** @param {string} caption @param {Record<string, string>} attributes @param {() => void} press */
export function button(caption, attributes, press) {
  const element = html('button', {type: 'button', ...attributes}, caption);
  element.addEventListener('click', press);
  return element;
}

/** Whether a key press belongs to the browser, or to a field that is being typed in. @param {KeyboardEvent} event */
export function isTaken(event) {
  const {target} = event;
  const isTyping =
    target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type !== 'checkbox');
  return isTyping || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
}

/** Runs the action for the key, if there is one. @param {KeyboardEvent} event @param {Record<string, () => unknown>} actions */
export function onKey(event, actions) {
  if (isTaken(event) || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}
