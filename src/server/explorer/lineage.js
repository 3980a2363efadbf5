// The graph of a view: fetched, compared, marked with taint, and folded.

import { ask, idOf } from "./api.js";
import { directions } from "./view.js";

/** @import {Name} from "./api.js" */
/** @import {View} from "./view.js" */
/** @typedef {{name: Name, mark: string, status?: string}} Vertex */
/** @typedef {{source: string, target: string, mark: string}} Link */
/** @typedef {{start: string, at: string, commit: number, nodes: Map<string, Vertex>, edges: Map<string, Link>, cuts: string[], unknown: Name[]}} Lineage */

/** The most nodes that are fetched each way, that are drawn, and that are drawn next to one node. */
const FETCHED = 3000, DRAWN = 120, BESIDE = 12;
/** Layout takes seconds with many more edges than this. */
const EDGES = 200;

/** @type {(view: View, at: string, signal: AbortSignal) => Promise<Lineage>} */
async function fetchAt(view, at, signal) {
  const kind = view.jobs || view.node.includes("#") ? "" : "dataset";
  const parameters = { name: view.node, at, depth: view.depth, kind, edges: true, limit: FETCHED };
  const answers = await Promise.all(directions(view).map((way) => ask(way, parameters, signal)));
  const all = (/** @type {string} */ key) => answers.flatMap((answer) => answer[key] ?? []);
  const nodes = new Map([...all("starts"), ...all("nodes")].map((name) => [idOf(name), { name, mark: "" }]));
  const links = all("edges").map((edge) => ({ source: idOf(edge.source), target: idOf(edge.target), mark: "" }));
  const edges = new Map(links.map((link) => [JSON.stringify(link), link]));
  return { start: idOf(answers[0].starts[0]), at: answers[0].at, commit: answers[0].commit, nodes, edges, cuts: all("cut"), unknown: all("unknown") };
}

/** Makes `later` the union of the two. @type {(earlier: Map<string, {mark: string}>, later: typeof earlier) => void} */
function compare(earlier, later) {
  for (const [key, item] of later) if (!earlier.has(key)) item.mark = "gained";
  for (const [key, item] of earlier) if (!later.has(key)) later.set(key, { ...item, mark: "lost" });
}

/** @param {View} view @param {AbortSignal} signal */
export async function load(view, signal) {
  const [now, other, taint] = await Promise.all([
    fetchAt(view, view.at, signal),
    view.compare ? fetchAt(view, view.compare, signal) : null,
    view.tainted ? ask("taint", { name: view.tainted, between: view.between, at: view.at }, signal).catch((error) => error) : null,
  ]);
  signal.throwIfAborted();
  const [earlier, lineage] = other && Date.parse(other.at) > Date.parse(now.at) ? [now, other] : [other, now];
  if (earlier) {
    compare(earlier.nodes, lineage.nodes);
    compare(earlier.edges, lineage.edges);
    lineage.cuts.push(...earlier.cuts);
  }
  if (taint?.nodes) {
    const cleaned = taint.cleaned.map((/** @type {Name} */ name) => ({ ...name, status: "clean" }));
    for (const it of [{ ...taint.start, status: "origin" }, ...taint.nodes, ...cleaned]) {
      const node = lineage.nodes.get(idOf(it));
      if (node) node.status = it.status;
    }
  }
  return { lineage, taint, at: now.at, since: earlier?.at };
}

/**
 * The part of a graph that is drawn: the nearest nodes, marked ones first, and a fold where some are left out.
 * @param {Lineage} lineage @param {View} view
 */
export function fold({ start, nodes, edges }, view) {
  const [shown, opened, ways] = [new Set([start]), view.unfolded.split("\n"), directions(view)];
  const peers = ways.map((way) => Map.groupBy(edges.values(), (it) => (way === "upstream" ? it.target : it.source)));
  const ends = [...edges.values()].flatMap((it) => [{ id: it.source, other: it.target }, { id: it.target, other: it.source }]);
  const touching = Map.groupBy(ends, ({ id }) => id);
  const queue = ways.map((_, way) => ({ id: start, way }));
  const visited = ways.map(() => new Set([start]));
  const isPlain = (/** @type {string} */ id) => Number(!nodes.get(id)?.mark && !nodes.get(id)?.status);
  const folds = [];
  let links = 0;
  for (const { id, way } of queue) {
    const far = (peers[way].get(id) ?? []).map((edge) => (edge.source === id ? edge.target : edge.source));
    const fresh = far.filter((it) => !visited[way].has(it));
    fresh.sort((a, b) => isPlain(a) - isPlain(b));
    const key = `${ways[way]} ${id}`;
    const isFull = shown.size >= DRAWN || links >= EDGES;
    const room = (isFull ? 0 : BESIDE) + 2 * BESIDE * opened.filter((it) => it === key).length;
    for (const peer of fresh.splice(0, room)) {
      shown.add(peer);
      links += (touching.get(peer) ?? []).filter(({ other }) => shown.has(other)).length;
      visited[way].add(peer);
      queue.push({ id: peer, way });
    }
    folds.push({ key, id, upstream: ways[way] === "upstream", hidden: fresh });
  }
  return {
    nodes: [...nodes].filter(([id]) => shown.has(id)),
    edges: [...edges.values()].filter(({ source, target }) => shown.has(source) && shown.has(target)),
    folds: folds.map((it) => ({ ...it, size: it.hidden.filter((id) => !shown.has(id)).length })).filter((it) => it.size),
  };
}
