// The start page.

import { ask, inPageWords } from "./api.js";
import { byId, html, show } from "./dom.js";
import { clock, count, idOf, label } from "./names.js";
import { searchFor } from "./search.js";
import { centreOn } from "./view.js";
import { button, chip, failedTest, fill, link, notes, row, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */

const MOST = 8;

function waysToLoad() {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  const ways = [
    ["Point Airflow, Spark or any OpenLineage client here", `OPENLINEAGE_URL=${url}`],
    ["Load a dbt project", `lineagedb --url ${url} ingest --dbt target --namespace postgres://HOST:5432`],
    ["Load events, SQL or a list of edges", `lineagedb --url ${url} ingest FILE`],
    ["Or give a DataHub recipe this server", `${url}/datahub`],
  ];
  return [html("h1", {}, "No lineage yet"), ...ways.flatMap(([way, text]) => [html("p", {}, way), html("pre", {}, text)])];
}

/** @type {(change: any) => Child} */
function changeRow({ source, target, after }) {
  const { from, to } = after.at(-1) ?? {};
  const mark = after.length && !to ? "gained" : "lost";
  return row(to || from ? clock(to ?? from) : "", chip(mark, mark), link(source), "→ ", link(target));
}

/** @type {(run: any) => Child} */
const failedRun = ({ job, started, error }) =>
  row([clock(started), error].filter(Boolean).join(" · "), button(label(job), () => centreOn(idOf(job)), "link"));

/** @type {(children: Child[], answer: any) => Child[]} */
const withNotes = (children, answer) => [...(children.some(Boolean) ? children : [html("small", {}, "None is recorded.")]), ...notes(answer)];

/** Gives the commit that it shows. @param {AbortSignal} signal */
export async function showHome(signal) {
  const { commits, commit } = await ask("log", { limit: 1000 }, signal);
  if (!commits.length) {
    show(byId("page"), html("div", { class: "card" }, ...waysToLoad()));
    return commit;
  }
  const changed = commits.find((/** @type {any} */ it) => it.added + it.removed > 0);
  const doctor = ask("doctor", { limit: 3 }, signal);
  /** @type {[string, Promise<any>, (answer: any) => Child[]][]} */
  const cards = [
    ["Where to start", ask("top", { limit: MOST }, signal), (it) => some(it.nodes, (/** @type {any} */ node) => row(`${count(node.downstream, "dataset")} downstream`, link(node)))],
    ["Namespaces", ask("stats", {}, signal), (it) => [
      html("p", {}, `${count(it.datasets, "dataset")}, ${count(it.jobs, "job")} and ${count(it.runs, "run")}`),
      ...some(it.namespaces, (/** @type {string} */ name) => row("", button(name, () => searchFor(`${name}/`), "link")), MOST),
    ]],
    ["Latest changes", ask("wait", { after: changed ? changed.id - 1 : commit, timeout: 0, limit: MOST }, signal), (it) => [
      html("p", {}, changed ? `${it.cut ? "Some of those" : "Those"} recorded at ${clock(changed.time)}` : `None in the last ${count(commits.length, "commit")}`),
      ...it.changes.map(changeRow),
    ]],
    ["Latest failed runs", ask("runs", { state: "failed", limit: MOST }, signal), (it) => it.runs.map(failedRun)],
    ["Failing tests", doctor, (it) => some(it.failed_tests ?? [], failedTest, MOST)],
    ["The doctor's findings", doctor, (it) => [
      it.findings.length > 0 && html("p", {}, ...Object.entries(it.counts).map(([code, number]) => chip(`${code.replaceAll("_", " ")}: ${number}`, "maybe"))),
      ...it.findings.map((/** @type {any} */ finding) => row(`${finding.text} ${inPageWords(finding.remedy)}`, ...some(finding.nodes, link, 3))),
    ]],
  ];
  const bodies = cards.map(() => html("div", {}, html("small", {}, "Asking…")));
  show(byId("page"), ...cards.map(([title], at) => html("section", { class: "card", "aria-label": title }, html("h3", {}, title), bodies[at])));
  await Promise.all(cards.map(([, asked, draw], at) => fill(bodies[at], asked.then((answer) => withNotes(draw(answer), answer)))));
  return commit;
}
