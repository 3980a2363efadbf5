// Shows the view in the URL, and ties the controls to it.

import { label } from "./api.js";
import { follow } from "./camera.js";
import { byId, show } from "./dom.js";
import { draw, highlight } from "./graph.js";
import { fold, load } from "./lineage.js";
import { showError, showHome, showSummary } from "./notices.js";
import { showPanel } from "./panel.js";
import "./search.js";
import { showTimeline } from "./timeline.js";
import { change, current } from "./view.js";

const FIELDS = /** @type {const} */ (["direction", "depth", "at", "compare"]);
let pending = new AbortController();
/** The graph on the screen. Selecting a node does not draw it again. */
let drawn = { key: "", start: "", at: "", commit: 0, size: 0 };

/** @type {(view: import("./view.js").View, signal: AbortSignal) => Promise<void>} */
async function showNode(view, signal) {
  const key = JSON.stringify({ ...view, selected: "" });
  if (key !== drawn.key) {
    const loaded = await load(view, signal);
    const { start, nodes } = loaded.lineage;
    showSummary(loaded);
    follow(draw(fold(loaded.lineage, view), start), start !== drawn.start);
    drawn = { key, start, at: loaded.at, commit: loaded.lineage.commit, size: nodes.size };
    nodes.forEach(({ name }, id) => id === start && (document.title = `${label(name)} · lineagedb`));
  }
  highlight(view.selected);
  await Promise.all([
    showTimeline(view, drawn, signal),
    showPanel(view.selected || drawn.start, view, drawn.at, signal),
  ]);
}

async function render() {
  pending.abort();
  const [view, { signal }] = [current(), (pending = new AbortController())];
  FIELDS.forEach((field) => (byId(field).value = view[field]));
  byId("jobs").checked = view.jobs !== "";
  document.body.classList.toggle("home", !view.node);
  document.body.ariaBusy = "true";
  if (!view.node) [drawn.key, document.title] = ["", "lineagedb"];
  const focused = document.activeElement;
  try {
    await (view.node ? showNode(view, signal) : showHome(signal));
  } catch (error) {
    if (signal.aborted) return;
    drawn.key = "";
    show(byId("panel"));
    showError(/** @type {Error} */ (error));
  }
  if (!focused?.isConnected && document.activeElement === document.body) byId("graph").focus();
  document.body.ariaBusy = "false";
}

/** @param {string | null} theme */
const setTheme = (theme) => (document.documentElement.style.colorScheme = theme ?? "");

FIELDS.forEach((field) => (byId(field).onchange = () => change({ [field]: byId(field).value.trim() })));
byId("jobs").onchange = () => change({ jobs: byId("jobs").checked ? "1" : "" });
byId("pin").onclick = () => change({ compare: drawn.at });
byId("theme").onclick = () => {
  const theme = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("theme", setTheme(theme === "dark" ? "light" : "dark"));
};
setTheme(localStorage.getItem("theme"));
addEventListener("popstate", render);
render();
