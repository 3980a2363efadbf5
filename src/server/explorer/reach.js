// Puts traversals and paths into a scene.

import { capital, clock, count, dotted, idOf, label, span } from "./names.js";
import { ownersIn } from "./scene.js";

/** @import {Name} from "./names.js" */
/** @import {Scene} from "./scene.js" */

/** @type {Record<string, string>} */
const CUTS = { depth: "there is more beyond this depth", limit: "only the nearest were fetched", cancelled: "the server ran out of time" };

/** @type {(nodes: Name[]) => string[]} */
export const byKind = (nodes) => [...Map.groupBy(nodes, (it) => it.kind)].map(([kind, all]) => count(all.length, kind));

/** When a node was there, or data could be. @param {any} node */
function timesOf({ arrival, departure, intervals = [] }) {
  if (arrival) return `reached ${clock(arrival)}`;
  if (departure) return `left by ${clock(departure)}`;
  return intervals.map(span).join(", ");
}

/** What of a node's intervals is not the window's own. @type {(node: any, window: import("./names.js").Interval) => string[]} */
function partOfWindow({ intervals = [] }, window) {
  const inner = (/** @type {any} */ { from, to }) => ({ from: from === window.from ? null : from, to: to === window.to ? null : to });
  const spans = intervals.map(inner).filter((/** @type {any} */ it) => it.from || it.to);
  return spans.length > 2 ? [count(spans.length, "interval")] : spans.map(span);
}

/** @type {(scene: Scene, answer: any, mark?: string) => void} */
export function drawReach(scene, answer, mark = "") {
  for (const node of [...answer.starts, ...answer.nodes]) {
    const vertex = scene.add(node, mark);
    if (answer.during && !node.column) vertex.remarks.push(...partOfWindow(node, answer.during));
  }
  for (const edge of answer.edges) scene.join(edge, mark);
  if (answer.cut && answer.cut !== "depth") scene.notes.add(`The graph ${answer.direction} is cut short: ${CUTS[answer.cut]}.`);
  scene.note(answer);
}

/** @type {(scene: Scene, answer: any, drawsJobs: boolean) => void} */
export function drawDoubts(scene, { unknown, possible_edges = [], unknown_edges = [] }, drawsJobs) {
  const isDrawn = (/** @type {Name} */ node) => drawsJobs || node.kind !== "job" || scene.has(node);
  for (const node of unknown.filter(isDrawn)) scene.add(node, "unknown");
  for (const edge of unknown_edges) if (isDrawn(edge.source) && isDrawn(edge.target)) scene.join(edge);
  for (const edge of possible_edges) if (isDrawn(edge.source) && isDrawn(edge.target)) scene.join(edge, "possible");
}

/**
 * The jobs at which an answer ends, as they write nothing or read nothing. No dataset can stand for them.
 * @type {(answer: any) => any[]}
 */
export function endJobs({ direction, nodes, edges }) {
  const goingOn = new Set(edges.map((/** @type {any} */ it) => idOf(direction === "downstream" ? it.source : it.target)));
  return nodes.filter((/** @type {Name} */ it) => it.kind === "job" && !goingOn.has(idOf(it)));
}

/** Only those next to the start, as every table of a dbt project has one that tests it. @type {(scene: Scene, answer: any) => void} */
export function drawEndJobs(scene, answer) {
  const ends = new Set(endJobs(answer).map(idOf));
  for (const edge of answer.edges) {
    const ids = [edge.source, edge.target].map(idOf);
    if (ids.includes(scene.start) && ids.some((id) => ends.has(id))) scene.join(edge);
  }
}

/** The same for the jobs at which possible edges end, such as one with dynamic SQL. @type {(scene: Scene, answer: any) => void} */
export function drawDoubtedJobs(scene, { direction, unknown, possible_edges = [], unknown_edges = [] }) {
  const ends = new Set(endJobs({ direction, nodes: unknown, edges: [...possible_edges, ...unknown_edges] }).map(idOf));
  for (const edge of possible_edges) {
    const [near, far] = direction === "downstream" ? [edge.source, edge.target] : [edge.target, edge.source];
    if (!ends.has(idOf(far)) || !scene.has(near)) continue;
    scene.add(far, "unknown");
    scene.join(edge, "possible");
  }
}

/**
 * @param {Scene} scene
 * @param {any} answer
 * @param {{withJobs?: any, direct?: any}} others The same answer with its jobs, and along values only.
 */
export function listReach(scene, answer, { withJobs, direct }) {
  const { direction: side, nodes } = answer;
  const ownersOf = ownersIn((withJobs ?? answer).owners);
  const values = direct && new Set(direct.nodes.map(idOf));
  const isIndirect = (/** @type {Name} */ node) => Boolean(values) && !values.has(idOf(node));
  for (const node of nodes) {
    const detail = dotted(timesOf(node), isIndirect(node) && "only by a key or a filter");
    scene.rows.push({ node, side, depth: node.depth, mark: isIndirect(node) ? "indirect" : "", detail, owners: ownersOf(node) });
  }
  const jobs = withJobs ? endJobs(withJobs) : [];
  const lacking = side === "downstream" ? "no output" : "no input";
  for (const node of jobs) {
    scene.rows.push({ node, side, depth: node.depth, detail: dotted(`reports ${lacking}`, timesOf(node)), owners: ownersOf(node) });
  }

  const found = [...byKind(nodes), jobs.length && `${count(jobs.length, "job")} with ${lacking}`].filter(Boolean).join(", ");
  const why = CUTS[answer.cut ?? withJobs?.cut];
  scene.lines.push({ text: `${capital(side)}: ${found || "none is reported"}${why ? `; ${why}` : ""}` });
  const indirect = nodes.filter(isIndirect).length;
  if (indirect) {
    scene.lines.push({ text: `${nodes.length - indirect} by value`, mark: "lit" }, { text: `${indirect} only by keys and filters`, mark: "indirect" });
  }
  if (why) scene.rows.push({ side, mark: "cut", detail: `The list is not whole: ${why}.` });
}

/** @type {(scene: Scene, answer: any, withJobs?: any) => void} */
export function listDoubts(scene, answer, withJobs) {
  const { direction: side, unknown, owners } = withJobs ?? answer;
  const ownersOf = ownersIn(owners);
  const doubt = side === "upstream" ? "may feed it" : "may use it";
  for (const node of unknown) {
    scene.rows.push({ node, side, mark: "unknown", detail: `${doubt}: ${node.reason.replaceAll("_", " ")}`, owners: ownersOf(node) });
  }
  if (unknown.length) scene.lines.push({ text: `${byKind(unknown).join(" and ")} ${doubt}`, mark: "unknown" });
  for (const { source, target, text } of answer.possible_edges ?? []) scene.rows.push({ node: source, target, side, mark: "possible", detail: text });
}

/** A path of a comparison has the `mark` of its time. @type {(scene: Scene, path: any, mark: string, heading: string) => void} */
export function showPath(scene, path, mark, heading) {
  for (const end of path.ends) scene.add(end);
  for (const edge of path.edges) {
    scene.join(edge, mark);
    const detail = dotted(`by ${edge.by.map(label).join(", ")}`, span(edge.interval));
    scene.rows.push({ node: edge.source, target: edge.target, side: dotted("path", heading), detail });
  }
  const [from, to] = path.ends.map(label);
  const times = path.intervals ? `; there was a path ${path.intervals.map(span).join(", ")}` : "";
  const text = path.found ? `${count(path.hops, "hop")} from ${from} to ${to}${times}` : `No path joins ${from} and ${to}, either way`;
  scene.lines.push(heading ? { text: `${heading}: ${text}`, mark } : { text });
  scene.note(path);
}
