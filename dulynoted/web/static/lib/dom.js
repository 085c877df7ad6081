// Builds elements. Whatever is not an element becomes a text node, and nothing is parsed as HTML.
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
const drawn = new WeakMap();

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

export const h = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Fill `container` with `build()`, unless `basis` is unchanged. Focus and scrolling are kept. */
export function redraw(container, basis, build) {
  const key = JSON.stringify(basis);
  if (drawn.get(container) === key) return;
  drawn.set(container, key);
  const focused = [...container.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = container.querySelector(".scroller")?.scrollLeft;
  container.replaceChildren(...nodes([build()]));
  if (scrolled) container.querySelector(".scroller")?.scrollTo(scrolled, 0);
  if (focused < 0) return;
  const stops = container.querySelectorAll(FOCUSABLE);
  stops[Math.min(focused, stops.length - 1)]?.focus({ preventScroll: true });
}
