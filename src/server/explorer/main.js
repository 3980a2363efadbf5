// Shows the view in the URL, and ties the controls to it.

import { ask } from "./api.js";
import { follow } from "./camera.js";
import { details } from "./details.js";
import { byId, show } from "./dom.js";
import { fold } from "./fold.js";
import { draw, highlight } from "./graph.js";
import { showHome } from "./home.js";
import { incident } from "./incident.js";
import { showList } from "./list.js";
import { label } from "./names.js";
import { showError, showSummary } from "./notices.js";
import { load } from "./scene.js";
import { showTimeline } from "./timeline.js";
import { change, current } from "./view.js";
import { button, fill } from "./widgets.js";

const FIELDS = /** @type {const} */ (["direction", "depth", "to", "when", "at", "compare"]);
const TABS = ["details", "list", "incident"];
const POLL = 4000, PATIENCE = 10_000;

/** What is on the screen. @type {{scene?: import("./scene.js").Scene, commit?: number, start?: string, unfolded?: string, selected?: string}} */
let shown = {};
let [asking, describing, settled] = [new AbortController(), new AbortController(), Promise.resolve()];

/** Shows what needs no new answer: folds, the tab and the selected node. */
async function glance() {
  const [view, { scene }] = [current(), shown];
  if (!scene) return;
  const tabs = view.tainted ? TABS : TABS.slice(0, 2);
  const tab = tabs.includes(view.tab) ? view.tab : view.tainted ? "incident" : view.compare || view.to ? "list" : "details";
  for (const name of TABS) [byId(name).hidden, byId(`${name}-tab`).ariaSelected] = [name !== tab, String(name === tab)];
  byId("incident-tab").hidden = !view.tainted;
  if (shown.unfolded !== view.unfolded) {
    const [folded, hadFocus] = [fold(scene, view.unfolded), byId("scene").contains(document.activeElement)];
    showSummary(scene, folded.nodes.length);
    follow(draw(folded, scene.start), scene.start !== shown.start);
    if (hadFocus) byId("graph").focus();
    Object.assign(shown, { start: scene.start, unfolded: view.unfolded });
  }
  highlight(view.selected);
  if (shown.selected !== view.selected) {
    describing.abort();
    [shown.selected, describing] = [view.selected, new AbortController()];
    const [id, panel] = [view.selected || view.node, byId("details")];
    // Its buttons would act on the node before.
    if (panel.dataset.id !== id) show(panel, "Asking…");
    panel.dataset.id = id;
    await fill(panel, details(id, view, scene, describing.signal));
  }
}

/** @type {(view: import("./view.js").View, signal: AbortSignal) => Promise<void>} */
async function showNode(view, signal) {
  const scene = await load(view, signal);
  shown = { scene, commit: scene.about.commit, start: shown.start };
  [document.title, document.body.className] = [`${label(scene.about)} · lineagedb`, ""];
  showList(scene.rows);
  show(byId("incident"), ...(scene.taint ? incident(scene.taint, view, signal) : []));
  await Promise.all([glance(), showTimeline(view, scene.about, signal)]);
}

async function render() {
  asking.abort();
  const [view, { signal }, focused] = [current(), (asking = new AbortController()), document.activeElement];
  FIELDS.forEach((field) => (byId(field).value = view[field]));
  byId("jobs").checked = view.jobs !== "";
  byId("at").placeholder = view.when === "at" ? "now" : "A..B, a date, or 7d";
  byId("compare").disabled = byId("pin").disabled = view.when !== "at";
  document.body.ariaBusy = "true";
  show(byId("news"));
  try {
    if (view.node) await showNode(view, signal);
    else {
      [shown, document.title, document.body.className] = [{}, "lineagedb", "home"];
      shown.commit = await showHome(signal);
    }
  } catch (error) {
    if (signal.aborted) return;
    [shown, document.body.className] = [{}, view.node ? "stopped" : "home"];
    showError(/** @type {Error} */ (error));
  }
  if (signal.aborted) return;
  if (!focused?.isConnected && document.activeElement === document.body) byId("graph").focus();
  document.body.ariaBusy = "false";
}

/** What someone is reading stays until they ask. An empty store has nothing to read. */
async function watch() {
  if (!document.hidden && shown.commit !== undefined && document.body.ariaBusy === "false") {
    const log = await ask("log", { limit: 1 }, AbortSignal.timeout(PATIENCE)).catch(() => null);
    const isStale = log && shown.commit !== undefined && log.commit > shown.commit;
    if (isStale && shown.commit === 0) change({});
    else show(byId("news"), !log && "The server is not answering.", isStale && button("New data has arrived: refresh", () => change({}), "link"));
  }
  setTimeout(watch, POLL);
}

/** @param {string | null} theme */
const setTheme = (theme) => (document.documentElement.style.colorScheme = theme ?? "");

FIELDS.forEach((field) => (byId(field).onchange = () => change({ [field]: byId(field).value.trim() })));
byId("when").onchange = () => change({ when: byId("when").value, at: "" });
TABS.forEach((tab) => (byId(`${tab}-tab`).onclick = () => change({ tab })));
byId("jobs").onchange = () => change({ jobs: byId("jobs").checked ? "1" : "" });
// A time that was just typed may still be on its way to the server.
byId("pin").onclick = () => settled.then(() => shown.scene && change({ compare: shown.scene.about.at }));
byId("theme").onclick = () => {
  const theme = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("theme", setTheme(theme === "dark" ? "light" : "dark"));
};
setTheme(localStorage.getItem("theme"));
addEventListener("popstate", () => (settled = render()));
addEventListener("glance", glance);
settled = render();
setTimeout(watch, POLL);
