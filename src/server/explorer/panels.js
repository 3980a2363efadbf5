// Shows a scene, and what of the view needs no new answer: folds, the tab, the list's order and the selected node.

import { follow } from "./camera.js";
import { details } from "./details.js";
import { byId, show } from "./dom.js";
import { fold } from "./fold.js";
import { draw, highlight } from "./graph.js";
import { incident } from "./incident.js";
import { drawList, setRows } from "./list.js";
import { showSummary } from "./notices.js";
import { change, current } from "./view.js";
import { suspects } from "./why.js";
import { fill } from "./widgets.js";

/** @import {Scene} from "./scene.js" */
/** @import {View} from "./view.js" */

const PANELS = ["details", "list", "why", "incident"];
/** Where the graph has no room beside a panel, it is a tab. */
const narrow = matchMedia("(width < 760px)");

/** @type {Scene | undefined} */
let scene;
/** What each part of the page was last drawn for. @type {Record<string, string>} */
let drawnFor = {};
let drawnStart = "";
let describing = new AbortController();

/** Whether a part of the page must be drawn again. @type {(part: string, ...settings: string[]) => boolean} */
function isOutdated(part, ...settings) {
  const before = drawnFor[part];
  drawnFor[part] = JSON.stringify(settings);
  return before !== drawnFor[part];
}

/** @param {View} view */
function tabOf({ tab, tainted, why, compare, to }) {
  const offered = ["details", "list", why && "why", tainted && "incident", narrow.matches && "graph"];
  if (tab && offered.includes(tab)) return tab;
  if (tainted) return "incident";
  if (why) return "why";
  if (narrow.matches) return "graph";
  return compare || to ? "list" : "details";
}

/** @type {(scene: Scene, view: View) => void} */
function drawGraph(scene, view) {
  const unfolded = view.unfolded.split("\n");
  const folded = fold(scene, unfolded);
  const hadFocus = byId("scene").contains(document.activeElement);
  showSummary(scene, folded.nodes.length);
  follow(draw(folded, scene.start, unfolded), scene.start !== drawnStart);
  drawnStart = scene.start;
  if (hadFocus) byId("graph").focus();
}

/** @type {(scene: Scene, view: View) => Promise<void>} */
function describe(scene, view) {
  describing.abort();
  const { signal } = (describing = new AbortController());
  const id = view.selected || view.node;
  const panel = byId("details");
  // Its buttons would act on the node before.
  if (panel.dataset.id !== id) show(panel, "Asking…");
  panel.dataset.id = id;
  return fill(panel, () => details(id, view, scene, signal));
}

async function glance() {
  if (!scene) return;
  const view = current();
  const tab = tabOf(view);
  document.body.dataset.tab = tab;
  for (const name of PANELS) byId(name).hidden = name !== tab;
  for (const name of ["graph", ...PANELS]) byId(`${name}-tab`).ariaSelected = String(name === tab);
  byId("incident-tab").hidden = !view.tainted;
  if (isOutdated("graph", view.unfolded)) drawGraph(scene, view);
  if (isOutdated("list", view.filter, view.group, view.order)) drawList();
  highlight(view.selected);
  if (isOutdated("details", view.selected)) await describe(scene, view);
}

/** @type {(next: Scene, view: View, signal: AbortSignal) => Promise<void>} */
export function showScene(next, view, signal) {
  scene = next;
  drawnFor = {};
  setRows(scene.rows);
  show(byId("incident"), ...(scene.taint ? incident(scene.taint, view, signal) : []));
  show(byId("why"), ...(scene.why ? suspects(scene, view) : []));
  return glance();
}

export function forgetScene() {
  scene = undefined;
}

/** The instant that is shown, if one is. */
export const shownTime = () => scene?.about.at;

for (const tab of ["graph", ...PANELS]) {
  byId(`${tab}-tab`).onclick = () => change(tab === "why" && !current().why ? { tab, why: "1" } : { tab });
}
addEventListener("glance", glance);
narrow.addEventListener("change", glance);
