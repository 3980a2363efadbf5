// Elements and their text. Nothing in the explorer is parsed as HTML, so a name or a facet is always text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, any>} attributes Those that start with `on` are listeners.
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  show(element, ...children);
  return element;
}

/** @type {(tag: string, attributes?: Record<string, any>, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, any>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A field that was being typed in passes its text and the focus to the one that takes its place. @type {(element: Element, ...children: Child[]) => void} */
export function show(element, ...children) {
  const typed = [...element.querySelectorAll("input")].filter((it) => it.value !== it.defaultValue || it === document.activeElement);
  const focused = document.activeElement;
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  for (const old of typed) {
    const field = byId(old.id);
    if (!field) continue;
    if (old.value !== old.defaultValue) field.value = old.value;
    if (old === focused) field.focus();
  }
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
