// A node's runs, and the ways from them to an incident.

import { ask } from "./api.js";
import { html } from "./dom.js";
import { clock, count, dotted, idOf } from "./names.js";
import { openIncident } from "./view.js";
import { button, chip, field, fill, form, longText, note, notes, row } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */

/** The id that stands for all that ran with a run: that of its parent, or of its dbt command. @param {any} run */
async function batchOf({ id, parent, job }) {
  if (parent) return parent;
  const { runs } = await ask("runs", { name: id });
  return runs.find((/** @type {any} */ it) => idOf(it.job) === idOf(job))?.facets.dbt_run?.invocation_id ?? id;
}

/** @type {(run: any, node: Name) => Child} */
function runRow(run, node) {
  const { id, job, state, started, error, outputs, parent } = run;
  const isOfJob = node.kind === "job";
  /** @type {any[]} */
  const written = isOfJob ? outputs : outputs.filter((/** @type {Name} */ it) => idOf(it) === idOf(node));
  const sizes = written.filter((it) => it.rows !== null).map((it) => count(it.rows, "row") + (isOfJob ? ` to ${it.name}` : ""));
  const blame = button("If it was bad…", () => openIncident(isOfJob ? { tainted: id } : { tainted: idOf(node), run: id }), "link aside");
  const trouble = html("div");
  const openBatch = async () => (openIncident({ tainted: await batchOf(run) }), []);
  const whole = job.namespace === "dbt" ? "dbt run" : parent && "parent run";
  const blameAll = whole && button(`If the whole ${whole} was bad…`, () => fill(trouble, openBatch), "link small");
  const facts = row(dotted(!isOfJob && job.name, ...sizes), chip(state, state), clock(started), blame);
  return html("div", { class: "run", title: id }, facts, error && longText(error), blameAll, trouble);
}

/** A page of runs, and a button for the next. @type {(name: string, node: Name, during: string, after?: string) => Promise<Child[]>} */
export async function runs(name, node, during, after) {
  const answer = await ask("runs", { name, during, after, limit: after ? 50 : 8 });
  const older = html("div", {}, answer.next && button("Older runs", () => fill(older, () => runs(name, node, during, answer.next))));
  const compacted = answer.summaries.length > 0 && note("Some runs were compacted, and are not listed.");
  return [...answer.runs.map((/** @type {any} */ run) => runRow(run, node)), compacted, ...notes(answer), answer.next && older];
}

/** @type {(about: any, view: import("./view.js").View, taint: any) => Child} */
export function incidentForm(about, view, taint) {
  const tainted = idOf(about);
  const isOpen = view.tainted === tainted || taint?.starts?.map(idOf).join() === tainted;
  const between = field("between", "When it was bad", isOpen ? view.between : "", "A..B, a date, or 6h");
  const partition = field("partition", "Partition", (isOpen && view.partition) || (about.partition ?? ""), "All partitions");
  between.required = true;
  return form("Show taint", () => openIncident({ tainted, between: between.value, partition: partition.value.trim() }), between, partition);
}
