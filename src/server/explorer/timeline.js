// The time slider. Its steps are the changes to a node's lineage, evenly spaced so that a burst stays apart.

import { Refusal, ask, fromTheStart, inPageWords } from "./api.js";
import { byId, html, show } from "./dom.js";
import { byTime, clock } from "./names.js";
import { change, directions } from "./view.js";

/** @import {View} from "./view.js" */
/** The last stop has no time, and stands for now. @typedef {{time: string, gained?: boolean, lost?: boolean}} Stop */
/** @typedef {{time: string | null, gained: boolean}} Change */

const slider = byId("slider");
const MOST_MARKS = 200;
const LABEL_WIDTH = 160;
/** @type {Stop[]} */
let stops = [];
let subject = "";

/** With what is to be said of them. @type {(view: View, signal: AbortSignal) => Promise<[Change[], string]>} */
async function fetchChanges(view, signal) {
  const diffs = (/** @type {string} */ from) => Promise.all(directions(view).map((way) => ask("diff", { name: view.node, from, [way]: true }, signal)));
  try {
    const all = await fromTheStart((start) => diffs(start || "0001-01-01"), signal);
    const changes = all.flatMap((it) => it.edges.flatMap((/** @type {any} */ edge) => edge.changes));
    return [changes, changes.length ? "" : "No change to this lineage is recorded."];
  } catch (error) {
    // The server refuses a diff that is too large or too slow, and one of a column that no lineage names.
    if (!(error instanceof Refusal && (error.status < 500 || error.status === 504))) throw error;
    const { changes, notes } = await ask("history", { name: view.node }, signal);
    return [changes, notes[0]?.text ?? "Only the changes to its own edges are marked."];
  }
}

/** @param {Change[]} changes */
function stopsOf(changes) {
  /** @type {Map<string, Stop>} */
  const stops = new Map();
  for (const { time, gained } of changes) {
    if (time) stops.set(time, { ...stops.get(time), time, [gained ? "gained" : "lost"]: true });
  }
  const sorted = [...stops.values()].sort((a, b) => byTime(a.time, b.time));
  return sorted.length ? [{ time: new Date(Date.parse(sorted[0].time) - 1000).toISOString() }, ...sorted, { time: "" }] : [];
}

/** @param {string} remark */
function drawMarks(remark) {
  const [every, labelEvery] = [MOST_MARKS, Math.max(1, slider.clientWidth / LABEL_WIDTH)].map((most) => Math.ceil(stops.length / most));
  const isOneDay = stops[1]?.time.slice(0, 10) === stops.at(-2)?.time.slice(0, 10);
  const marks = stops.map(({ time, gained, lost }, at) => {
    const isLabelled = !remark && (stops.length - 1 - at) % labelEvery === 0;
    if (at === 0 || (at % every && !isLabelled)) return null;
    const text = isLabelled && html("span", {}, (isOneDay ? clock(time).slice(0, 19) : time.slice(0, 10)) || "now");
    const mark = html("i", { class: gained && lost ? "transient" : gained ? "gained" : lost ? "lost" : "", title: clock(time) }, text);
    mark.style.left = `${(100 * at) / (stops.length - 1)}%`;
    return mark;
  });
  show(byId("marks"), ...marks, inPageWords(remark));
  Object.assign(slider, { max: Math.max(0, stops.length - 1), disabled: !stops.length });
}

/** @type {(view: View, about: {at: string, commit: number}, signal: AbortSignal) => Promise<void>} */
export async function showTimeline(view, { at, commit }, signal) {
  const key = [view.node, view.direction, commit].join();
  if (subject !== key) {
    subject = "";
    stops = [];
    drawMarks("");
    try {
      const [changes, remark] = await fetchChanges(view, signal);
      subject = key;
      stops = stopsOf(changes);
      drawMarks(remark);
    } catch (error) {
      if (!signal.aborted) drawMarks(`Its changes are not shown: ${/** @type {Error} */ (error).message}`);
    }
  }
  slider.value = String(Math.max(0, stops.findLastIndex(({ time }) => (time ? byTime(time, at) <= 0 : !view.at))));
  slider.setAttribute("aria-valuetext", clock(at));
}

slider.addEventListener("input", () => change({ when: "at", at: stops[slider.valueAsNumber].time }, "slider"));
