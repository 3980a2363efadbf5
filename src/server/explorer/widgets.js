// The parts that several views share.

import { inPageWords } from "./api.js";
import { html, show } from "./dom.js";
import { clock, dotted, idOf, label } from "./names.js";
import { centreOn } from "./view.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */

/** @type {(text: string, onclick: () => unknown, className?: string) => HTMLElement} */
export const button = (text, onclick, className = "") => html("button", { class: className, onclick }, text);

/** @type {(id: string, name: string, value: string, placeholder: string) => HTMLInputElement} */
export const field = (id, name, value, placeholder) =>
  /** @type {HTMLInputElement} */ (html("input", { id, value, placeholder, "aria-label": name, title: name, spellcheck: "false" }));

/** @type {(action: string, submit: () => void, ...fields: Child[]) => HTMLElement} */
export function form(action, submit, ...fields) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return html("form", { onsubmit }, ...fields, html("button", {}, action));
}

/** Its start, which opens to show the rest. @param {string} text */
export function longText(text) {
  const start = text.trim().split("\n")[0].slice(0, 200);
  if (start === text.trim()) return html("p", { class: "text" }, text);
  return html("details", { class: "text" }, html("summary", {}, `${start.slice(0, 120)}…`), html("pre", {}, text));
}

/** A source of edges, such as a dbt project, has no view. @param {Name} node */
export const link = (node) =>
  node.kind === "source" ? node.name : html("button", { class: "link", title: idOf(node), onclick: () => centreOn(idOf(node)) }, label(node));

/** @param {string} text */
export const note = (text) => html("p", { class: "note" }, inPageWords(text));

/** @type {(answer: {notes: {text: string}[]}) => Child[]} */
export const notes = (answer) => answer.notes.map((it) => note(it.text));

/** @param {Error} error */
export const notShown = (error) => html("p", { role: "alert" }, `Not shown: ${error.message}`);

/** @type {(text: string, mark?: string) => HTMLElement} */
export const chip = (text, mark = "") => html("span", { class: `chip ${mark}` }, text);

/** @type {(detail: Child, ...children: Child[]) => HTMLElement} */
export const row = (detail, ...children) => html("div", { class: "row" }, html("div", {}, ...children), detail && html("small", {}, detail));

/** Nothing if it has no children. @type {(title: string, children: Child[]) => Child} */
export const section = (title, children) => children.some(Boolean) && html("section", { "aria-label": title }, html("h3", {}, title), ...children);

/** The first of many items, and a button for more. @type {<T>(items: T[], draw: (item: T) => Child, most?: number) => Child[]} */
export function some(items, draw, most = 50) {
  const rest = items.slice(most);
  const more = button(`${rest.length.toLocaleString("en")} more`, () => {
    const holder = html("div", {}, ...some(rest, draw, most * 10));
    more.replaceWith(holder);
  });
  return [...items.slice(0, most).map(draw), rest.length > 0 && more];
}

/** Fills `holder` when a question is answered, or with why it was not. @type {(holder: HTMLElement, question: () => Promise<Child[]>) => Promise<void>} */
export async function fill(holder, question) {
  try {
    show(holder, ...(await question()));
  } catch (error) {
    if (/** @type {Error} */ (error).name === "AbortError") return;
    show(holder, notShown(/** @type {Error} */ (error)), button("Try again", () => fill(holder, question), "retry"));
  }
}

/** An element that is filled when its question is answered. @param {() => Promise<Child[]>} question */
export function later(question) {
  const holder = html("div", {}, html("small", {}, "Asking…"));
  fill(holder, question);
  return holder;
}

export function retryFailed() {
  for (const retry of document.querySelectorAll("button.retry")) /** @type {HTMLElement} */ (retry).click();
}

/** @type {(test: any) => Child} */
export const failedTest = ({ dataset, column, test, time, warning }) =>
  row(dotted(column ? `${test} on ${column}` : test, clock(time)), chip(warning ? "warned" : "failed", warning ? "maybe" : "bad"), link(dataset));
