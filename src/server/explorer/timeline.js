// The time slider. Its steps are the changes to a node's lineage, evenly spaced so that a burst stays apart.

import { ask } from "./api.js";
import { byId, html, minute, show } from "./dom.js";
import { change, directions } from "./view.js";

/** The last stop has no time, and stands for now. @typedef {{time: string, gained?: boolean, lost?: boolean}} Stop */

const slider = byId("slider");
const MOST_MARKS = 200, MOST_LABELS = 6, LARGE = 500;
/** @type {Stop[]} */
let stops = [];
let subject = "";

/** Sorts as the time does. A `Date` would drop the microseconds. @param {string} time */
const exact = (time) => time.slice(0, 19) + time.slice(20, -1).padEnd(6, "0");

/** @type {(view: import("./view.js").View, isLarge: boolean, signal: AbortSignal) => Promise<Stop[]>} */
async function fetchStops(view, isLarge, signal) {
  const own = await ask("history", { name: view.node }, signal);
  /** @type {{time: string | null, gained: boolean}[]} */
  let changes = own.changes;
  // All that ever changed around a hub is too much to fetch, so it gets the changes to its own edges.
  if (!isLarge) {
    const diff = (/** @type {string} */ way, /** @type {string} */ from) =>
      ask("diff", { name: view.node, from, upstream: way === "upstream" }, signal);
    const whole = (/** @type {string} */ way) =>
      diff(way, "0001-01-01").catch(async () => diff(way, (await ask("stats", {}, signal)).forgotten_before));
    const diffs = await Promise.all(directions(view).map(whole)).catch(() => null);
    changes = diffs?.flatMap((it) => it.edges.flatMap((/** @type {any} */ edge) => edge.changes)) ?? changes;
  }
  signal.throwIfAborted();
  /** @type {Map<string, Stop>} */
  const byTime = new Map();
  for (const { time, gained } of changes) {
    if (time) byTime.set(time, { ...byTime.get(time), time, [gained ? "gained" : "lost"]: true });
  }
  const sorted = [...byTime.values()].sort((a, b) => (exact(a.time) < exact(b.time) ? -1 : 1));
  return sorted.length ? [{ time: new Date(Date.parse(sorted[0].time) - 1000).toISOString() }, ...sorted, { time: "" }] : [];
}

function drawMarks() {
  const [every, labelEvery] = [MOST_MARKS, MOST_LABELS].map((most) => Math.ceil(stops.length / most));
  const marks = stops.map(({ time, gained, lost }, at) => {
    const isLabelled = at > 0 && (stops.length - 1 - at) % labelEvery === 0;
    if (at === 0 || (at % every && !isLabelled)) return null;
    const text = isLabelled && html("span", {}, time.slice(0, 10) || "now");
    const mark = html("i", { class: gained && lost ? "both" : gained ? "gained" : lost ? "lost" : "", title: minute(time) }, text);
    mark.style.left = `${(100 * at) / (stops.length - 1)}%`;
    return mark;
  });
  show(byId("marks"), ...marks, !stops.length && "This lineage has never changed.");
  Object.assign(slider, { max: Math.max(0, stops.length - 1), disabled: !stops.length });
}

/** @type {(view: import("./view.js").View, graph: {at: string, commit: number, size: number}, signal: AbortSignal) => Promise<void>} */
export async function showTimeline(view, { at, commit, size }, signal) {
  const key = [view.node, view.direction, commit].join();
  if (subject !== key) {
    stops = await fetchStops(view, size > LARGE, signal);
    subject = key;
    drawMarks();
  }
  slider.value = String(Math.max(0, stops.findLastIndex(({ time }) => (time ? exact(time) <= exact(at) : !view.at))));
  slider.setAttribute("aria-valuetext", minute(at));
}

slider.addEventListener("input", () => change({ at: stops[slider.valueAsNumber].time }));
