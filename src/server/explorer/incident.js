// An incident: what is still bad and why, what to run again, and whom to tell.

import { askForText } from "./api.js";
import { html } from "./dom.js";
import { incidentOf } from "./load.js";
import { clock, count, dotted, label } from "./names.js";
import { change, openIncident } from "./view.js";
import { button, chip, failedTest, later, link, notes, row, section, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Name} from "./names.js" */

/** @type {(view: import("./view.js").View, at: string, signal: AbortSignal) => Promise<Child[]>} */
async function report(view, at, signal) {
  const text = html("pre", { id: "report" }, await askForText("taint", incidentOf(view, at), signal));
  // The clipboard is there only over HTTPS and on localhost. Elsewhere the text is left selected.
  const copy = button("Copy", () => {
    getSelection()?.selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent).then(() => (copy.textContent = "Copied"), () => {});
  });
  return [copy, text];
}

/** @param {any} taint */
function cause({ runs, between }) {
  if (!runs.length) return `Bad from ${clock(between.from ?? "the start")} to ${clock(between.to ?? "now")}`;
  const [{ job, started }] = runs;
  if (runs.length === 1) return `Bad from the run of ${label(job)} that began at ${clock(started)}`;
  return `Bad from ${count(runs.length, "run")}, of which the first began at ${clock(started)}`;
}

/** @type {(taint: any, view: import("./view.js").View, signal: AbortSignal) => Child[]} */
export function incident(taint, view, signal) {
  const close = button("Close the incident", () => openIncident({}));
  if (taint instanceof Error) {
    const again = view.at ? button("Go to now", () => change({ when: "at", at: "" })) : button("Try again", () => change({}), "retry");
    return [html("p", { role: "alert" }, `No incident is shown: ${taint.message}`), again, " ", close];
  }
  /** @type {(title: string, items: any[] | undefined, draw: (item: any) => Child) => Child} */
  const listed = (title, items, draw) => section(title, some(items ?? [], draw));
  const links = (/** @type {Name[]} */ nodes) => some(nodes, link);
  return [
    html("h2", {}, ...links(taint.starts), taint.partitions && `[${taint.partitions.join(", ")}]`),
    html("p", {}, `${cause(taint)}. As things stood at ${clock(taint.at)} UTC.`),
    close,
    section("Doubts", notes(taint)),
    listed("Still not clean", taint.nodes, (it) =>
      row(dotted(it.evidence.text, it.since && `since ${clock(it.since)}`, ...(it.partitions ?? [])), chip(it.status, it.status), link(it))),
    listed("Run again, in this order", [...taint.rerun.entries()], ([step, jobs]) => row("", chip(`step ${step + 1}`), ...links(jobs))),
    listed("Backfill", taint.backfill, (it) => row([...(it.partitions ?? []), ...(it.nominal_times ?? [])].join(", "), link(it.job))),
    listed("Whom to tell", taint.owners, (it) => row("", chip(it.owner ?? "no owner"), ...links(it.nodes))),
    listed("Failed tests", taint.failed_tests, failedTest),
    listed("Read it while it was bad", taint.readers, (it) => row(`${clock(it.started)} · ${it.id}`, link(it.job))),
    listed("Clean again", [...taint.cleaned.entries()], ([at, node]) => row(taint.cleaned_by[at]?.text, link(node))),
    listed("Their writes cannot be seen", taint.unknown, link),
    listed("Gone", taint.gone, link),
    listed("Their runs were compacted", taint.compacted, link),
    section("To paste", [later(() => report(view, taint.at, signal))]),
  ];
}
