// Marks a scene with what changed, with an incident, and with suspects.

import { capital, clock, count, idOf, label } from "./names.js";
import { byKind } from "./reach.js";
import { ownersIn } from "./scene.js";

/** @import {Name} from "./names.js" */
/** @import {Scene} from "./scene.js" */

/** When, and by whom. @type {(changes: any[]) => string} */
const story = (changes) =>
  changes.map(({ time, gained, by }) => `${gained ? "came" : "went"} ${clock(time)}${by.length ? ` by ${by.map(label).join(", ")}` : ""}`).join("; ");

/** @type {(scene: Scene, diff: any) => void} */
export function markChanges(scene, diff) {
  const side = diff.direction;
  for (const node of diff.nodes) {
    scene.add(node, node.net);
    scene.rows.push({ node, side, mark: node.net, detail: story(node.changes) });
  }
  for (const edge of diff.edges) {
    scene.join(edge, edge.net);
    scene.rows.push({ node: edge.source, target: edge.target, side, mark: edge.net, detail: story(edge.changes) });
  }
  for (const { before, after, time, ...node } of diff.schema_changes) {
    const what = before && after ? `changed from ${before.type} to ${after.type}` : after ? "added" : "removed";
    scene.rows.push({ node, side, mark: "altered", detail: `${what} ${clock(time)}` });
  }
  for (const { job, what, time } of diff.job_changes) {
    scene.rows.push({ node: job, side, mark: "altered", detail: `its ${what} changed ${clock(time)}` });
  }

  const marks = new Set([...diff.nodes, ...diff.edges].map((it) => it.net));
  for (const mark of marks) {
    const has = (/** @type {any} */ it) => it.net === mark;
    const counts = [...byKind(diff.nodes.filter(has)), count(diff.edges.filter(has).length, "edge")];
    scene.lines.push({ text: `${capital(side)}: ${counts.join(", ")} ${mark}`, mark });
  }
  if (!marks.size) scene.lines.push({ text: `${capital(side)}: no edge changed` });
  const altered = diff.schema_changes.length + diff.job_changes.length;
  if (altered) scene.lines.push({ text: `${capital(side)}: ${count(altered, "change")} to columns or code`, mark: "altered" });
  scene.note(diff);
}

/** @type {(scene: Scene, taint: any) => void} */
export function markIncident(scene, taint) {
  scene.taint = taint;
  if (taint instanceof Error) return void scene.lines.push({ text: `No incident is shown: ${taint.message}`, mark: "bad" });
  const ownersOf = ownersIn(taint.owners);
  const side = "incident";
  // What lies beyond the drawn depth hangs from the dataset that the evidence names.
  const beyond = taint.nodes.filter((/** @type {any} */ it) => !scene.has(it) && it.evidence.source);
  for (const node of beyond) scene.join({ source: node.evidence.source, target: node }, "evidence");
  for (const node of taint.nodes) {
    scene.add(node, node.status);
    scene.rows.push({ node, side, mark: node.status, detail: node.evidence.text, owners: ownersOf(node) });
  }
  for (const [at, node] of taint.cleaned.entries()) {
    if (scene.has(node)) scene.add(node, "clean");
    scene.rows.push({ node, side, mark: "clean", detail: taint.cleaned_by[at]?.text });
  }
  for (const node of taint.starts) scene.add(node, "origin");

  const { starts, partitions } = taint;
  const origin = starts.length > 3 ? count(starts.length, "dataset") : starts.map(label).join(", ");
  scene.lines.push({ text: `From bad data in ${origin}${partitions ? ` [${partitions.join(", ")}]` : ""}, as of ${clock(taint.at)}:` });
  for (const [mark, words] of [["bad", "bad"], ["maybe", "may be bad"]]) {
    const size = taint.nodes.filter((/** @type {any} */ it) => it.status === mark).length;
    scene.lines.push({ text: `${count(size, "dataset")} ${words}`, mark: size ? mark : "" });
  }
  scene.note(taint);
}

/** Where a suspect is marked: on its own node if that is drawn. @type {(scene: Scene, suspect: any) => Name} */
export const placeOf = (scene, { node, dataset }) => (scene.has(node) ? node : (dataset ?? node));

/**
 * @param {Scene} scene
 * @param {any} why
 * @param {Name[][]} ways From the suspects that lie beyond the drawn depth, down to the start.
 */
export function markSuspects(scene, why, ways) {
  scene.why = why;
  if (why instanceof Error) return void scene.lines.push({ text: `No suspects are shown: ${why.message}`, mark: "bad" });
  for (const way of ways) {
    for (const [at, target] of way.slice(1).entries()) scene.join({ source: way[at], target });
  }
  // A cause's mark comes last, so that it gives the colour.
  for (const [at, suspect] of [...why.suspects.entries()].reverse()) {
    const { kind, namespace, name } = placeOf(scene, suspect);
    const vertex = scene.add({ kind, namespace, name }, suspect.caused_by === null ? "suspect" : "symptom");
    vertex.remarks.unshift(`${at + 1}. ${suspect.code}`);
  }
  for (const { node, text, owners, caused_by } of why.suspects) {
    scene.rows.push({ node, side: "why", mark: caused_by === null ? "suspect" : "symptom", detail: text, owners });
  }
  const verdicts = { suspects: count(why.total, "suspect"), quiet: "nothing unusual", undecided: "too little history to tell" };
  const verdict = verdicts[/** @type {keyof typeof verdicts} */ (why.verdict)];
  scene.lines.push({ text: `Why, as of ${clock(why.at).slice(0, 19)}: ${verdict}`, mark: why.verdict === "suspects" ? "suspect" : "" });
  if (why.total > why.suspects.length) scene.rows.push({ side: "why", mark: "cut", detail: "The list is not whole: it has the likeliest." });
}

/** @type {(scene: Scene, why: any) => string[]} */
export const suspectsBeyond = (scene, why) => {
  const places = (why.suspects ?? []).map((/** @type {any} */ it) => placeOf(scene, it));
  return [...new Set(/** @type {Name[]} */ (places).filter((it) => !scene.has(it)).map(idOf))];
};
