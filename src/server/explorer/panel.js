// The side panel: what a node is, its columns and its runs.

import { ask, idOf, label } from "./api.js";
import { byId, html, minute, show } from "./dom.js";
import { centreOn, change } from "./view.js";

/** @import {Name} from "./api.js" */
/** @import {Child} from "./dom.js" */

/** @type {(title: string, children: Child[]) => Child} */
const section = (title, children) => children.length > 0 && html("section", {}, html("h3", {}, title), html("div", { class: "items" }, ...children));

/** @param {Name} node */
export const link = (node) => html("button", { class: "link", onclick: () => centreOn(idOf(node)) }, label(node));

/** @type {(text: string) => Child} */
const chip = (text) => html("span", { class: "chip" }, text);

/** @type {(about: any, column: string | null) => Child[]} */
const tags = (about, column) =>
  /** @type {any[]} */ (about.tags)
    .filter((tag) => tag.column === column)
    .map(({ key, value }) => chip(value === "true" ? key : `${key}=${value}`));

/** A column, which fetches its lineage when it is opened. @type {(about: any, field: any, at: string) => Child} */
function column(about, field, at) {
  const [node, body] = [{ ...about, column: field.name }, html("div")];
  const side = async (/** @type {string} */ way, /** @type {string} */ title) => {
    const { nodes, unknown = [] } = await ask(way, { name: idOf(node), at, depth: 1, limit: 30 });
    const doubt = unknown.length > 0 && ` Not reported for ${unknown.map(label).slice(0, 5).join(", ")}.`;
    return html("p", {}, `${title} `, ...nodes.map(link), !nodes.length && "no column.", doubt);
  };
  const ontoggle = () =>
    Promise.all([side("upstream", "From"), side("downstream", "Into")]).then(
      (sides) => show(body, field.description, ...sides, html("button", { onclick: () => centreOn(idOf(node)) }, "Draw this column")),
      (error) => show(body, error.message),
    );
  const summary = html("summary", {}, field.name, ...tags(about, field.name), html("small", {}, field.type));
  return html("details", { ontoggle }, summary, body);
}

/** @type {(run: any) => Child} */
const runRow = ({ id, job, state, started, outputs }) => {
  const rows = outputs.find((/** @type {any} */ it) => it.rows !== null)?.rows;
  const detail = html("small", {}, state === "completed" && rows !== undefined ? `${rows.toLocaleString("en")} rows` : state);
  return html("div", { class: `run ${state}`, title: `${job.name}, ${state}: ${id}` }, minute(started), detail);
};

/** @type {(id: string, view: import("./view.js").View) => Child} */
function taintForm(id, view) {
  const value = view.tainted === id ? view.between : "";
  const input = html("input", { id: "between", value, required: "", placeholder: "A..B, a date, or 6h", "aria-label": "When it was bad" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    change({ tainted: id, between: byId("between").value });
  };
  return html("form", { onsubmit }, input, html("button", {}, "Show taint"));
}

/** @type {(id: string, view: import("./view.js").View, at: string, signal: AbortSignal) => Promise<void>} */
export async function showPanel(id, view, at, signal) {
  const about = await ask("show", { name: id, at }, signal);
  const table = idOf({ ...about, column: undefined });
  const { runs } = await ask("runs", { name: table, during: `..${at}`, limit: 6 }, signal);
  const facet = (/** @type {[string, unknown]} */ [name, body]) =>
    html("details", {}, html("summary", {}, name), html("pre", {}, JSON.stringify(body, null, 2)));
  show(
    byId("panel"),
    html("small", {}, [about.kind, about.type, about.dropped && "dropped", about.namespace].filter(Boolean).join(" · ")),
    html("h2", {}, label(about)),
    about.description && html("p", {}, about.description),
    view.selected && id !== view.node && html("button", { onclick: () => centreOn(id) }, "Centre on this"),
    about.column && html("p", {}, "In ", link({ ...about, column: undefined })),
    section("Owners", about.owners.map(chip)),
    section("Tags", tags(about, null)),
    section("Also known as", about.aliases.map((/** @type {Name} */ it) => html("p", {}, `${it.namespace}/${it.name}`))),
    section("Columns", about.schema.map((/** @type {any} */ field) => column(about, field, at))),
    section("Latest runs", runs.map(runRow)),
    section("Had bad data", about.kind === "dataset" ? [taintForm(id, view)] : []),
    section("Facets", Object.entries(about.facets).map(facet)),
  );
}
