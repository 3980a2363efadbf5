// The start page.

import { ask } from "./api.js";
import { byId, html, show } from "./dom.js";
import { byTime, clock, count } from "./names.js";
import { searchFor } from "./search.js";
import { button, chip, failedTest, fill, link, longText, notes, row, section, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */

const MOST = 8;
/** Of one commit. */
const CHANGES_READ = 2000;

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

/** The latest start or end that a commit gave an edge. One that was taken back has no time. @param {any} revision */
function lastChange({ source, target, before, after }) {
  const bounds = (/** @type {import("./names.js").Interval[]} */ intervals) =>
    intervals.flatMap(({ from, to }) => [{ time: from ?? "", mark: "gained" }, ...(to ? [{ time: to, mark: "lost" }] : [])]);
  const known = new Set(bounds(before).map((it) => it.time + it.mark));
  const { time, mark } = bounds(after).findLast((it) => !known.has(it.time + it.mark)) ?? bounds(after).at(-1) ?? { time: "", mark: "lost" };
  return { source, target, time, mark };
}

/** @type {(commits: any[], signal: AbortSignal) => Promise<Child[]>} */
async function latestChanges(commits, signal) {
  const changing = commits.filter((it) => it.added + it.removed > 0).slice(0, MOST);
  if (!changing.length) return [html("small", {}, `None in the last ${count(commits.length, "commit")}.`)];
  const answers = await Promise.all(changing.map(({ id }) => ask("wait", { after: id - 1, timeout: 0, limit: CHANGES_READ }, signal)));
  const changes = answers.flatMap((it) => it.changes.map(lastChange)).sort((a, b) => byTime(b.time, a.time));
  const scope = `${answers.some((it) => it.cut) ? "Of some" : "Of those"} recorded since ${clock(changing[changing.length - 1].time).slice(0, 19)}`;
  const draw = (/** @type {any} */ { source, target, time, mark }) => row(clock(time), chip(mark, mark), link(source), "→ ", link(target));
  return [html("p", {}, scope), ...some(changes, draw, MOST)];
}

/** @type {(run: any) => Child} */
const failedRun = ({ job, started, error }) => html("div", {}, row(clock(started), link(job)), error && longText(error));

/** @type {(children: Child[], answer: any) => Child[]} */
const withNotes = (children, answer) => [...(children.some(Boolean) ? children : [html("small", {}, "None is recorded.")]), ...notes(answer)];

/** Gives the commit that it shows. @param {AbortSignal} signal */
export async function showHome(signal) {
  const { commits, commit } = await ask("log", { limit: 1000 }, signal);
  if (!commits.length) {
    show(byId("page"), html("div", { class: "card" }, ...waysToLoad()));
    return commit;
  }
  /** @type {(question: string, parameters: import("./api.js").Parameters, draw: (answer: any) => Child[]) => () => Promise<Child[]>} */
  const card = (question, parameters, draw) => async () => {
    const answer = await ask(question, parameters, signal);
    return withNotes(draw(answer), answer);
  };
  const cards = Object.entries({
    "Where to start": card("top", { limit: MOST }, (it) => it.nodes.map((/** @type {any} */ node) => row(`${count(node.downstream, "dataset")} downstream`, link(node)))),
    Namespaces: card("stats", {}, (it) => [
      html("p", {}, `${count(it.datasets, "dataset")}, ${count(it.jobs, "job")} and ${count(it.runs, "run")}`),
      ...some(it.namespaces, (/** @type {string} */ name) => row("", button(name, () => searchFor(`${name}/`), "link")), MOST),
    ]),
    "Latest changes": () => latestChanges(commits, signal),
    "Latest failed runs": card("runs", { state: "failed", limit: MOST }, (it) => it.runs.map(failedRun)),
    "The doctor's findings": card("doctor", { limit: 3 }, (it) => [
      it.findings.length > 0 && html("p", {}, ...Object.entries(it.counts).map(([code, number]) => chip(`${code.replaceAll("_", " ")}: ${number}`, "maybe"))),
      ...it.findings.map((/** @type {any} */ finding) => row(`${finding.text} ${finding.remedy}`, ...some(finding.nodes, link, 3))),
      section("Failing tests", some(it.failed_tests ?? [], failedTest, MOST)),
    ]),
  });
  const bodies = cards.map(() => html("div", {}, html("small", {}, "Asking…")));
  show(byId("page"), ...cards.map(([title], at) => html("section", { class: "card", "aria-label": title }, html("h3", {}, title), bodies[at])));
  await Promise.all(cards.map(([, question], at) => fill(bodies[at], question)));
  return commit;
}
