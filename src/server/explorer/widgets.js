// The parts that several views share.

import { inPageWords } from "./api.js";
import { html, show } from "./dom.js";
import { clock, idOf, label } from "./names.js";
import { centreOn } from "./view.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */

/** @type {(text: string, onclick: () => unknown, className?: string) => HTMLElement} */
export const button = (text, onclick, className = "") => html("button", { class: className, onclick }, text);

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

/** Fills `holder` when a question is answered, or with why it was not. @type {(holder: HTMLElement, children: Promise<Child[]>) => Promise<void>} */
export const fill = (holder, children) =>
  children.then(
    (children) => show(holder, ...children),
    (error) => void (error.name === "AbortError" || show(holder, notShown(error))),
  );

/** @type {(test: any) => Child} */
export const failedTest = ({ dataset, column, test, time, warning }) =>
  row(`${test}${column ? ` on ${column}` : ""} · ${clock(time)}`, chip(warning ? "warned" : "failed", warning ? "maybe" : "bad"), link(dataset));
