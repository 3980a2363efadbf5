// A small plot of one measure of a job's runs, against its usual range.

import { html, svg } from "./dom.js";
import { clock } from "./names.js";

const WIDTH = 320;
const HEIGHT = 64;
const LEFT = 54;
const PADDING = 7;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} seconds */
function duration(seconds) {
  const units = /** @type {const} */ ([[3600, "h"], [60, "min"], [1, "s"]]);
  const [size, unit] = units.find(([size]) => seconds >= size) ?? units[2];
  return `${short.format(seconds / size)} ${unit}`;
}

const MEASURES = {
  rows: { title: "Rows", format: (/** @type {number} */ rows) => short.format(Math.round(rows)), least: 1 },
  seconds: { title: "Duration", format: duration, least: 0.05 },
};

/** Nothing if no run reports the measure. @type {(turns: any[], measure: keyof typeof MEASURES) => import("./dom.js").Child} */
export function plot(turns, measure) {
  const { title, format, least } = MEASURES[measure];
  const points = turns.map(({ started, state, [measure]: { value, usual } }) => ({ started, state, value, usual }));
  if (points.every((it) => it.value === null)) return null;
  const all = points.flatMap((it) => [it.value ?? [], it.usual ?? []].flat());
  const low = Math.min(...all);
  const high = Math.max(...all);
  // In logarithms, as the usual range is.
  const log = (/** @type {number} */ value) => Math.log(value + least);
  const y = (/** @type {number} */ value) => PADDING + (HEIGHT - 2 * PADDING) * (high > low ? (log(high) - log(value)) / (log(high) - log(low)) : 0.5);
  const step = (WIDTH - LEFT) / points.length;

  const bands = points.map(({ usual }, at) => usual && svg("rect", { x: LEFT + at * step, width: step, y: y(usual[1]), height: y(usual[0]) - y(usual[1]) }));
  const dots = points.map(({ started, state, value, usual }, at) => {
    if (value === null) return null;
    const isOdd = state === "failed" || (usual && (value < usual[0] || value > usual[1]));
    const text = `${clock(started)}: ${format(value)}, ${state}${usual ? `; ${usual.map(format).join(" to ")} is usual` : ""}`;
    return svg("circle", { class: isOdd ? "odd" : "", cx: LEFT + (at + 0.5) * step, cy: y(value), r: isOdd ? 4 : 2.5 }, svg("title", {}, text));
  });
  const ticks = [...new Set([low, high])].map((value) => svg("text", { x: LEFT - 4, y: y(value) + 4 }, format(value)));
  const days = [points[0], points[points.length - 1]].map((it) => it.started.slice(0, 10));
  return html(
    "figure",
    { class: `plot ${measure}` },
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} of each run` }, ...bands, ...ticks, ...dots),
    html("figcaption", {}, `${title} and the usual range, on a log scale, ${[...new Set(days)].join(" to ")}`),
  );
}
