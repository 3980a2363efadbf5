// The server's answers for a view, gathered for drawing. Every node, edge, mark and count here is the server's.

import { ask } from "./api.js";
import { clock, count, exact, idOf, label, tableOf } from "./names.js";
import { directions } from "./view.js";

/** @import {Name} from "./names.js" */
/** @import {View} from "./view.js" */
/** @typedef {{name: Name, mark: string, columns: Map<string, string>}} Vertex A table or a job, and the marks of its columns. */
/** @typedef {{source: Name, target: Name, mark: string}} Link */
/** @typedef {{node: Name, side: string, depth?: number, mark?: string, detail?: string, owners?: string[], target?: Name}} Row */
/** @typedef {{text: string, mark?: string}} Line */

/** The most nodes that are fetched each way. */
const FETCHED = 20_000;
/** @type {Record<string, string>} */
const CUTS = { depth: "there is more beyond this depth", limit: "only the nearest were fetched", cancelled: "the server ran out of time" };

/** @type {(nodes: Name[]) => string[]} */
const byKind = (nodes) => [...Map.groupBy(nodes, (it) => it.kind)].map(([kind, all]) => count(all.length, kind));

/** @param {string} word */
const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** From the `owners` of an answer. @type {(owners: {owner: string | null, nodes: Name[]}[]) => (node: Name) => string[]} */
function ownersIn(owners) {
  const byId = Map.groupBy(owners.flatMap(({ owner, nodes }) => (owner ? nodes.map((it) => [idOf(it), owner]) : [])), ([id]) => id);
  return (node) => (byId.get(idOf(node)) ?? byId.get(idOf(tableOf(node))) ?? []).map(([, owner]) => owner);
}

/** When, and by whom. @type {(changes: any[]) => string} */
const story = (changes) =>
  changes.map(({ time, gained, by }) => `${gained ? "came" : "went"} ${clock(time)}${by.length ? ` by ${by.map(label).join(", ")}` : ""}`).join("; ");

export class Scene {
  /** @type {Map<string, Vertex>} */ nodes = new Map();
  /** @type {Map<string, Link>} */ edges = new Map();
  /** The answer as a list. @type {Row[]} */ rows = [];
  /** The answer in a few lines. @type {Line[]} */ lines = [];
  /** @type {Set<string>} */ notes = new Set();
  /** The answer to `taint`, or why there is none. @type {any} */ taint;

  /** @param {any} about The answer to `show` for the node in the centre. */
  constructor(about) {
    this.about = about;
    this.start = idOf(tableOf(about));
    this.add(tableOf(about));
    for (const { name } of about.schema) this.add({ ...about, column: name });
  }

  /** @param {Name} node */
  add(node, mark = "") {
    const id = idOf(tableOf(node));
    const vertex = this.nodes.get(id) ?? { name: tableOf(node), mark: "", columns: new Map() };
    if (node.column) vertex.columns.set(node.column, mark || vertex.columns.get(node.column) || "");
    else vertex.mark = mark || vertex.mark;
    this.nodes.set(id, vertex);
  }

  /** @param {{source: Name, target: Name}} edge */
  join({ source, target }, mark = "") {
    [source, target].forEach((it) => this.add(it));
    this.edges.set(JSON.stringify([idOf(source), idOf(target)]), { source, target, mark });
  }

  /** @param {any} answer */
  note(answer) {
    for (const { text } of answer.notes) this.notes.add(text);
  }

  /** Draws a traversal. @param {any} answer */
  draw(answer, mark = "") {
    for (const node of [...answer.starts, ...answer.nodes]) this.add(node, mark);
    for (const edge of answer.edges) this.join(edge, mark);
    if (answer.cut && answer.cut !== "depth") this.notes.add(`The graph ${answer.direction} is cut short: ${CUTS[answer.cut]}.`);
    this.note(answer);
  }

  /** Lists a traversal. @param {any} answer */
  list({ direction: side, nodes, owners = [], unknown = [], cut }) {
    const ownersOf = ownersIn(owners);
    for (const node of nodes) {
      const detail = node.arrival ? `reached ${clock(node.arrival)}` : node.departure ? `left by ${clock(node.departure)}` : "";
      this.rows.push({ node, side, depth: node.depth, detail, owners: ownersOf(node) });
    }
    const found = byKind(nodes).join(", ") || "none is reported";
    this.lines.push({ text: `${capital(side)}: ${found}${cut ? `; ${CUTS[cut] ?? cut}` : ""}` });
    const doubt = side === "upstream" ? "may feed it" : "may use it";
    for (const node of unknown) {
      this.rows.push({ node, side, mark: "unknown", detail: `${doubt}: ${node.reason.replaceAll("_", " ")}` });
      if (this.nodes.has(idOf(node))) this.add(node, "unknown");
    }
    if (unknown.length) this.lines.push({ text: `${byKind(unknown).join(" and ")} ${doubt}`, mark: "unknown" });
  }

  /** @param {any} diff */
  compare(diff) {
    const side = diff.direction;
    for (const node of diff.nodes) {
      this.add(node, node.net);
      this.rows.push({ node, side, mark: node.net, detail: story(node.changes) });
    }
    for (const edge of diff.edges) {
      this.join(edge, edge.net);
      this.rows.push({ node: edge.source, target: edge.target, side, mark: edge.net, detail: story(edge.changes) });
    }
    for (const { before, after, time, ...node } of diff.schema_changes) {
      const what = before && after ? `changed from ${before.type} to ${after.type}` : after ? "added" : "removed";
      this.rows.push({ node, side, mark: "altered", detail: `${what} ${clock(time)}` });
    }
    for (const { job, what, time } of diff.job_changes) {
      this.rows.push({ node: job, side, mark: "altered", detail: `its ${what} changed ${clock(time)}` });
    }
    const before = this.lines.length;
    for (const mark of new Set([...diff.nodes, ...diff.edges].map((it) => it.net))) {
      const [nodes, edges] = [diff.nodes, diff.edges].map((all) => all.filter((/** @type {any} */ it) => it.net === mark));
      this.lines.push({ text: `${capital(side)}: ${[...byKind(nodes), count(edges.length, "edge")].join(", ")} ${mark}`, mark });
    }
    if (this.lines.length === before) this.lines.push({ text: `${capital(side)}: no edge changed` });
    const altered = diff.schema_changes.length + diff.job_changes.length;
    if (altered) this.lines.push({ text: `${capital(side)}: ${count(altered, "change")} to columns or code`, mark: "altered" });
    this.note(diff);
  }

  /** @param {any} taint */
  stain(taint) {
    const [ownersOf, side] = [ownersIn(taint.owners ?? []), "incident"];
    for (const node of taint.nodes) {
      // What lies beyond the drawn depth hangs from the dataset that the evidence names.
      if (!this.nodes.has(idOf(node)) && node.evidence.source) this.join({ source: node.evidence.source, target: node }, "evidence");
      this.rows.push({ node, side, mark: node.status, detail: node.evidence.text, owners: ownersOf(node) });
    }
    for (const [at, node] of taint.cleaned.entries()) {
      const mark = "clean";
      if (this.nodes.has(idOf(node))) this.add(node, mark);
      this.rows.push({ node, side, mark, detail: taint.cleaned_by[at]?.text });
    }
    for (const node of taint.nodes) this.add(node, node.status);
    for (const node of taint.starts) this.add(node, "origin");
    this.lines.push({ text: `From bad data in ${taint.starts.map(label).join(", ")}, as of ${clock(taint.at)}:` });
    for (const [mark, words] of [["bad", "bad"], ["maybe", "may be bad"]]) {
      this.lines.push({ text: `${count(taint.nodes.filter((/** @type {any} */ it) => it.status === mark).length, "dataset")} ${words}`, mark });
    }
    this.note(taint);
  }

  /** @param {any} path */
  follow(path) {
    path.ends.forEach((/** @type {Name} */ it) => this.add(it));
    for (const edge of path.edges) {
      this.join(edge, "lit");
      this.rows.push({ node: edge.source, target: edge.target, side: "path", detail: `by ${edge.by.map(label).join(", ")}` });
    }
    const [from, to] = path.ends.map(label);
    this.lines.push({ text: path.found ? `${count(path.hops, "hop")} from ${from} to ${to}` : `No path leads from ${from} to ${to}` });
    this.note(path);
  }
}

/** The parameters of `taint`. @type {(view: View, at: string) => import("./api.js").Parameters} */
export const incidentOf = ({ tainted, between, run }, at) => ({ name: tainted, between, run, at, owners: true });

/** @type {(view: View, signal: AbortSignal) => Promise<Scene>} */
export async function load(view, signal) {
  const isInstant = view.when === "at";
  const at = (/** @type {string} */ time) => ask("show", { name: view.node, at: time }, signal);
  const [about, other] = await Promise.all([at(isInstant ? view.at : ""), isInstant && view.compare && !view.to && at(view.compare)]);
  const [from, to] = [about, other || about].map((it) => it.at).sort((a, b) => (exact(a) < exact(b) ? -1 : 1));
  const [scene, name, time] = [new Scene(about), idOf(about), isInstant ? { at: to } : { [view.when]: view.at || ".." }];
  const span = other ? `${clock(from)} to ${clock(to)} UTC` : `At ${clock(to)} UTC`;
  scene.lines.push({ text: isInstant ? span : `${capital(view.when)} ${view.at || "all time"}` });

  /** @type {(question: (way: string) => Promise<any>) => Promise<any[]>} */
  const eachWay = (question) => Promise.all(view.to ? [] : directions(view).map(question));
  /** @type {(name: string, kind: string) => Promise<any[]>} */
  const reach = (name, kind) => eachWay((way) => ask(way, { name, ...time, depth: view.depth, kind, edges: true, owners: true, limit: FETCHED }, signal));
  const unlessNoLineage = (/** @type {any} */ error) => {
    if (!about.column || error.status !== 404) throw error;
    scene.notes.add(`The times are not compared, as ${error.message}.`);
  };
  const [tables, columns, diffs, path, taint] = await Promise.all([
    // The edges of a diff go through jobs.
    reach(scene.start, view.jobs || about.kind === "job" || (other && !about.column) ? "" : "dataset"),
    about.column && reach(name, ""),
    other && eachWay((way) => ask("diff", { name, from, to, [way]: true }, signal)).catch(unlessNoLineage),
    view.to && ask("path", { from: name, to: view.to, ...time }, signal),
    view.tainted && ask("taint", incidentOf(view, about.at), signal).catch((error) => error),
  ]);
  signal.throwIfAborted();
  for (const answer of tables) scene.draw(answer);
  for (const answer of columns || []) scene.draw(answer, "lit");
  for (const answer of diffs || columns || tables) scene[diffs ? "compare" : "list"](answer);
  if (path) scene.follow(path);
  if (taint?.nodes) scene.stain(taint);
  scene.taint = taint;
  return scene;
}
