// Replaces the still picture with one that fills the window, zooms and searches. Names only ever reach the
// page as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children
 */
function htmlElement(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/1999/xhtml', tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/** @param {Settings} settings */
function legendEntries({legend, categories, colours}) {
  const shades = colours.length / categories.length;
  return legend.map((category) => {
    const swatch = htmlElement('i', {});
    swatch.style.background = colours[(category + 0.5) * shades];
    return htmlElement('span', {}, swatch, categories[category]);
  });
}

class Viewer {
  zoom = 0;
  /** @type {Set<number>} */
  unfolded = new Set();
  search = htmlElement('input', {id: 'search', placeholder: 'Search by regex ( / )', 'aria-label': 'Search'});
  ignoreCase = htmlElement('input', {id: 'ignore-case', type: 'checkbox'});
  matched = htmlElement('output', {id: 'matched'});
  reset = htmlElement('button', {id: 'reset', title: 'Clear the zoom and the search (Esc)'}, 'Reset');
  pane = htmlElement('div', {id: 'pane'});
  tooltip = htmlElement('div', {id: 'tooltip', hidden: ''});

  /** @param {Picture} picture */
  constructor(picture) {
    this.picture = picture;
    this.frames = new Frames(picture);
  }

  /** @param {Element} root */
  mount(root) {
    const {settings} = this.picture;
    const toolbar = htmlElement(
      'div',
      {id: 'toolbar'},
      htmlElement('div', {id: 'legend'}, ...legendEntries(settings)),
      this.matched,
      this.search,
      htmlElement('label', {}, this.ignoreCase, 'ignore case'),
      this.reset,
    );
    const header = htmlElement(
      'header',
      {},
      htmlElement('h1', {title: settings.title}, settings.title),
      ...settings.notes.map((note) => htmlElement('p', {}, note)),
      toolbar,
    );
    this.pane.append(this.frames.svg);
    const page = svgElement('foreignObject', {width: '100%', height: '100%'});
    page.append(
      htmlElement('main', {class: settings.icicle ? 'icicle' : 'flame'}, header, this.pane, this.tooltip),
    );
    root.removeAttribute('viewBox');
    root.classList.add('live');
    // The root's title names the window, and would otherwise pop up over every box.
    page.prepend(svgElement('title', {}));
    root.querySelector('#still')?.replaceWith(page);
    this.listen();
    this.readAddress();
  }

  listen() {
    const {svg} = this.frames;
    svg.addEventListener('click', (event) => this.click(event));
    svg.addEventListener('mousemove', (event) => this.hover(event));
    svg.addEventListener('mouseleave', () => (this.tooltip.hidden = true));
    for (const input of [this.search, this.ignoreCase]) {
      input.addEventListener('input', () => {
        this.showMatches();
        this.writeAddress('replaceState');
      });
    }
    this.reset.addEventListener('click', () => this.clear());
    addEventListener('hashchange', () => this.readAddress());
    addEventListener('resize', () => this.draw());
    addEventListener('keydown', (event) => {
      const isFind = event.key === 'f' && (event.ctrlKey || event.metaKey);
      if (event.key === 'Escape') this.clear();
      if (!isFind && (event.key !== '/' || event.target === this.search)) return;
      event.preventDefault();
      this.search.focus();
      this.search.select();
    });
  }

  readAddress() {
    const state = new URLSearchParams(location.hash.slice(1));
    const zoom = Number(state.get('zoom'));
    this.search.value = state.get('search') ?? '';
    this.ignoreCase.checked = state.get('case') === 'ignore';
    this.zoomTo(Number.isInteger(zoom) && this.picture.width[zoom] > 0 ? zoom : 0);
  }

  /** Zooms are steps in the history, so Back undoes one. @param {'pushState' | 'replaceState'} how */
  writeAddress(how) {
    const state = new URLSearchParams();
    if (this.zoom > 0) state.set('zoom', String(this.zoom));
    if (this.search.value) state.set('search', this.search.value);
    if (this.ignoreCase.checked) state.set('case', 'ignore');
    if (String(state) !== location.hash.slice(1)) history[how](null, '', `#${state}`);
  }

  clear() {
    this.search.value = '';
    this.zoomTo(0);
    this.writeAddress('pushState');
  }

  /** @param {number} box */
  zoomTo(box) {
    this.zoom = box;
    this.unfolded.clear();
    this.draw();
    // Bring the zoomed box into view, with a few of its ancestors.
    const element = [...this.frames.drawn].find(([, drawn]) => drawn.box === box)?.[0];
    element?.scrollIntoView({block: this.picture.settings.icicle ? 'start' : 'end'});
    this.pane.scrollTop += (this.picture.settings.icicle ? -4 : 4) * ROW_HEIGHT;
  }

  draw() {
    this.tooltip.hidden = true;
    const height = this.frames.draw(this.zoom, this.frames.svg.getBoundingClientRect().width, this.unfolded);
    // The pane never shrinks, so the root stays where it is from one zoom to the next.
    this.pane.style.flexBasis = `${Math.max(height, parseFloat(this.pane.style.flexBasis) || 0)}px`;
    this.showMatches();
  }

  showMatches() {
    const {picture, zoom} = this;
    const term = this.search.value;
    this.reset.disabled = zoom === 0 && !term;
    if (!term) {
      this.matched.value = '';
      return this.frames.highlight(null, []);
    }
    const pattern = patternOf(term, this.ignoreCase.checked);
    // A pasted C++ name is seldom the regular expression that it looks like.
    const matches = picture.labels.map(({name}) => pattern.test(name) || name === term);
    const {outermost, matched, unsearched} = measureMatches(picture, zoom, matches);
    this.frames.highlight(matches, outermost);
    const isPartial = unsearched > picture.width[zoom] * 1e-9;
    const amount = picture.settings.kind === 'diff' ? '' : ` (${weightText(picture.settings, matched)})`;
    const share = shareText(matched, picture.width[zoom]);
    this.matched.value = `Matched ${isPartial ? 'at least ' : ''}${share} of the view${amount}`;
  }

  /** @param {Event} event */
  targetOf(event) {
    const element = event.target instanceof Element ? event.target.closest('g') : null;
    const drawn = element && this.frames.drawn.get(element);
    return drawn && {element, ...drawn};
  }

  /** @param {MouseEvent} event */
  click(event) {
    const target = this.targetOf(event);
    if (!target) return;
    if (!target.folded) {
      this.zoomTo(target.box);
      return this.writeAddress('pushState');
    }
    // Keep the rows on the root's side still while the band opens.
    const {pane, picture} = this;
    const fromBottom = pane.scrollHeight - pane.scrollTop;
    for (let row = 0; row < Math.min(target.folded, 100); row++)
      this.unfolded.add(picture.depth[target.box] + row);
    this.draw();
    if (!picture.settings.icicle) pane.scrollTop = pane.scrollHeight - fromBottom;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const {picture, tooltip} = this;
    const target = this.targetOf(event);
    tooltip.hidden = !target;
    if (!target) return;
    // An empty title keeps the browser's own tooltip from covering ours.
    target.element.querySelector('title')?.replaceChildren();
    const {name} = picture.labels[picture.label[target.box]];
    const lines = describeBox(picture, target.box, this.zoom);
    if (target.folded)
      lines.push(`the first of ${countText(target.folded, 'rows')} folded; click to see more`);
    tooltip.replaceChildren(
      htmlElement('b', {}, cutTo(name, 1000)),
      ...lines.map((line) => htmlElement('p', {}, line)),
    );
    const fitsBelow = event.clientY + 20 + tooltip.offsetHeight < innerHeight;
    const top = fitsBelow ? event.clientY + 20 : event.clientY - 12 - tooltip.offsetHeight;
    const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8);
    tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
  }
}

// Pasted into a page, or with nothing to zoom into, the picture stays still.
if (document.documentElement.localName === 'svg') {
  unpackPicture(document.getElementById('picture')?.textContent ?? '').then((picture) => {
    if (picture.width[0] > 0) new Viewer(picture).mount(document.documentElement);
  });
}
