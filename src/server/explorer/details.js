// What a node is, and its columns.

import { ask } from "./api.js";
import { html } from "./dom.js";
import { clock, count, dotted, idOf, label, tableOf } from "./names.js";
import { incidentForm, runs } from "./runs.js";
import { columnsOf } from "./scene.js";
import { centreOn, change } from "./view.js";
import { button, chip, failedTest, fill, later, link, notes, row, section, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */
/** @import {Scene} from "./scene.js" */
/** @import {View} from "./view.js" */

/** @type {(about: any, column: string | null) => Child[]} */
const tags = (about, column) =>
  /** @type {any[]} */ (about.tags).filter((tag) => tag.column === column).map(({ key, value }) => chip(value === "true" ? key : `${key}=${value}`));

/** The columns next to one, on one side. @type {(name: string, at: string, way: string, title: string) => Promise<Child>} */
async function neighbours(name, at, way, title) {
  const [answer, direct] = await Promise.all([false, true].map((direct) => ask(way, { name, at, depth: 1, direct })));
  const { nodes, unknown, cut } = answer;
  const values = new Set(direct.nodes.map(idOf));
  const others = nodes.filter((/** @type {Name} */ it) => !values.has(idOf(it)));
  const size = `${title} ${cut && cut !== "depth" ? "more than " : ""}${count(direct.nodes.length, "column")} `;
  return html(
    "div",
    {},
    html("p", {}, size, ...some(direct.nodes, link, 20)),
    others.length > 0 && html("p", {}, `and by a key or a filter, ${others.length} `, ...some(others, link, 5)),
    unknown.length > 0 && html("p", {}, "and perhaps ", ...some(unknown, link, 5)),
    ...notes(answer),
  );
}

/** A column, which fetches its lineage when it is opened. @type {(about: any, field: any) => Child} */
function column(about, field) {
  const name = idOf({ ...about, column: field.name });
  const body = html("div");
  const draw = button("Draw this column", () => centreOn(name));
  const contents = () => Promise.all([field.description, neighbours(name, about.at, "upstream", "From"), neighbours(name, about.at, "downstream", "Into"), draw]);
  const summary = html("summary", {}, field.name, ...tags(about, field.name), html("small", {}, field.type));
  return html("details", { ontoggle: () => fill(body, contents) }, summary, body);
}

/** How a column is made: its expression, or else all of its job's SQL. @type {(lineage: any, at: string) => Child} */
function making({ by, origin, expression }, at) {
  const code = later(async () => {
    const text = expression ?? (by.kind === "job" && (await ask("show", { name: idOf(by), at })).facets.sql?.query);
    return [text && html("pre", {}, String(text))];
  });
  return html("div", {}, row(origin, "By ", link(by)), code);
}

/** @type {(table: Name, scene: Scene) => Child[]} */
function possibleEdges(table, { edges }) {
  const own = [...edges.values()].filter((it) => it.mark === "possible" && [it.source, it.target].map(idOf).includes(idOf(table)));
  return some(own, ({ source, target, text = "" }) => row(text, link(source), "⇢ ", link(target)), 5);
}

/** @type {(id: string, view: View, scene: Scene, signal: AbortSignal) => Promise<Child[]>} */
export async function details(id, view, scene, signal) {
  const { at } = scene.about;
  const about = id === view.node || id === idOf(scene.about) ? scene.about : await ask("show", { name: id, at }, signal);
  const table = tableOf(about);
  const latest = html("div");
  await fill(latest, () => runs(about.partition ? view.node : idOf(table), table, scene.window || `..${at}`));
  signal.throwIfAborted();
  const facet = (/** @type {[string, unknown]} */ [name, body]) =>
    html("details", {}, html("summary", {}, name), html("pre", {}, JSON.stringify(body, null, 2)));
  const pathTo = () => change({ node: scene.start, to: idOf(table), tab: "list" });
  return [
    html("small", {}, dotted(about.kind, about.type, about.namespace, scene.window && `as at ${clock(at)}`)),
    html("h2", {}, label(about), about.partition && ` [${about.partition}]`),
    html("p", {}, about.dropped && chip("dropped", "lost"), about.gone && chip("no longer in dbt", "lost"), about.description),
    idOf(table) !== scene.start && html("p", {}, button("Centre on this", () => centreOn(id)), " ", button("Path to this", pathTo)),
    ...notes(about),
    about.column && html("p", {}, "In ", link(table)),
    section("Possible edges", possibleEdges(table, scene)),
    section("Made", (about.lineage ?? []).map((/** @type {any} */ it) => making(it, at))),
    section("Owners", about.owners.map((/** @type {string} */ it) => chip(it))),
    section("Tags", tags(about, about.column ?? null)),
    section("Failed tests", some(about.failed_tests, failedTest)),
    section("Also known as", some(about.aliases, (/** @type {Name} */ it) => html("p", {}, `${it.namespace}/${it.name}`), 10)),
    section("Had bad data", [about.kind === "dataset" && incidentForm(about, view, scene.taint)]),
    section("Columns", some(columnsOf(about), (field) => column(about, field), 30)),
    section("Latest runs", [latest]),
    section("SQL", [about.facets.sql?.query && html("pre", {}, String(about.facets.sql.query))]),
    section("Facets", Object.entries(about.facets).map(facet)),
  ];
}
