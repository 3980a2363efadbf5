// What a node is, its columns and its runs.

import { ask } from "./api.js";
import { byId, html } from "./dom.js";
import { clock, count, idOf, label, tableOf } from "./names.js";
import { centreOn, change } from "./view.js";
import { button, chip, failedTest, fill, link, notShown, note, notes, row, section, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */
/** @import {View} from "./view.js" */

/** @type {(about: any, column: string | null) => Child[]} */
const tags = (about, column) =>
  /** @type {any[]} */ (about.tags).filter((tag) => tag.column === column).map(({ key, value }) => chip(value === "true" ? key : `${key}=${value}`));

/** A column, which fetches its lineage when it is opened. @type {(about: any, field: any) => Child} */
function column(about, field) {
  const [name, body] = [idOf({ ...about, column: field.name }), html("div")];
  const side = async (/** @type {string} */ way, /** @type {string} */ title) => {
    const answer = await ask(way, { name, at: about.at, depth: 1 });
    const { nodes, unknown = [], cut } = answer;
    const size = `${title} ${cut && cut !== "depth" ? "more than " : ""}${count(nodes.length, "column")} `;
    return html("div", {}, html("p", {}, size, ...some(nodes, link, 20)), unknown.length > 0 && html("p", {}, "and perhaps ", ...some(unknown, link, 5)), ...notes(answer));
  };
  const draw = button("Draw this column", () => centreOn(name));
  const ontoggle = () => fill(body, Promise.all([field.description, side("upstream", "From"), side("downstream", "Into"), draw]));
  return html("details", { ontoggle }, html("summary", {}, field.name, ...tags(about, field.name), html("small", {}, field.type)), body);
}

/** @type {(run: any, node: Name) => Child} */
function runRow({ id, job, state, started, error, outputs }, node) {
  const written = node.kind === "job" ? outputs : outputs.filter((/** @type {Name} */ it) => idOf(it) === idOf(node));
  const sizes = /** @type {any[]} */ (written).filter((it) => it.rows !== null).map((it) => count(it.rows, "row") + (node.kind === "job" ? ` to ${it.name}` : ""));
  const incident = node.kind === "job" ? { tainted: id, run: "" } : { tainted: idOf(node), run: id };
  const blame = written.length > 0 && button("If it was bad…", () => change({ ...incident, between: "", tab: "incident" }), "link aside");
  const facts = [node.kind !== "job" && job.name, ...sizes, error].filter(Boolean).join(" · ");
  return html("div", { class: "run", title: id }, row(facts, chip(state, state), clock(started), blame));
}

/** @type {(id: string, view: View) => Child} */
function taintForm(id, view) {
  const value = view.tainted === id ? view.between : "";
  const input = html("input", { id: "between", value, required: "", placeholder: "A..B, a date, or 6h", "aria-label": "When it was bad" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    change({ tainted: id, between: byId("between").value, run: "", tab: "incident" });
  };
  return html("form", { onsubmit }, input, html("button", {}, "Show taint"));
}

/** A page of runs, and a button for the next. @type {(node: Name, during: string, after?: string) => Promise<Child[]>} */
async function runs(node, during, after) {
  const answer = await ask("runs", { name: idOf(node), during, after, limit: after ? 50 : 8 });
  const older = html("div", {}, answer.next && button("Older runs", () => fill(older, runs(node, during, answer.next))));
  const compacted = answer.summaries.length > 0 && note("Some runs were compacted, and are not listed.");
  return [...answer.runs.map((/** @type {any} */ run) => runRow(run, node)), compacted, ...notes(answer), answer.next && older];
}

/** How a column is made: its expression, or else all of its job's SQL. @type {(lineage: any, at: string) => Child} */
function making({ by, origin, expression }, at) {
  const code = html("div");
  const ofJob = async () => by.kind === "job" && (await ask("show", { name: idOf(by), at })).facets.sql?.query;
  fill(code, Promise.resolve(expression ?? ofJob()).then((text) => [text && html("pre", {}, String(text))]));
  return html("div", {}, row(origin, "By ", link(by)), code);
}

/** @type {(id: string, view: View, scene: import("./scene.js").Scene, signal: AbortSignal) => Promise<Child[]>} */
export async function details(id, view, { about: centre, start }, signal) {
  const { at } = centre;
  const about = id === view.node ? centre : await ask("show", { name: id, at }, signal);
  const table = tableOf(about);
  const latest = await runs(table, view.when === "at" ? `..${at}` : view.at).catch((error) => [notShown(error)]);
  signal.throwIfAborted();
  const facet = (/** @type {[string, unknown]} */ [name, body]) =>
    html("details", {}, html("summary", {}, name), html("pre", {}, JSON.stringify(body, null, 2)));
  const isOther = idOf(table) !== start;
  return [
    html("small", {}, [about.kind, about.type, about.namespace].filter(Boolean).join(" · ")),
    html("h2", {}, label(about)),
    html("p", {}, about.dropped && chip("dropped", "lost"), about.gone && chip("no longer in dbt", "lost"), about.description),
    isOther && html("p", {}, button("Centre on this", () => centreOn(id)), " ", button("Path to this", () => change({ to: id, tab: "list" }))),
    ...notes(about),
    about.column && html("p", {}, "In ", link(table)),
    section("Made", (about.lineage ?? []).map((/** @type {any} */ it) => making(it, at))),
    section("Owners", about.owners.map((/** @type {string} */ it) => chip(it))),
    section("Tags", tags(about, about.column ?? null)),
    section("Failed tests", some(about.failed_tests, failedTest)),
    section("Also known as", some(about.aliases, (/** @type {Name} */ it) => html("p", {}, `${it.namespace}/${it.name}`), 10)),
    section("Had bad data", [about.kind === "dataset" && taintForm(idOf(about), view)]),
    section("Columns", some(about.schema, (field) => column(about, field), 30)),
    section("Latest runs", latest),
    section("SQL", [about.facets.sql?.query && html("pre", {}, String(about.facets.sql.query))]),
    section("Facets", Object.entries(about.facets).map(facet)),
  ];
}
