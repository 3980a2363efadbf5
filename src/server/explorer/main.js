// Shows the view in the URL, and ties the controls to it.

import { ask } from "./api.js";
import { byId, show } from "./dom.js";
import { showHome } from "./home.js";
import { load } from "./load.js";
import { label } from "./names.js";
import { askForToken, showError } from "./notices.js";
import { forgetScene, showScene, shownTime } from "./panels.js";
import { showTimeline } from "./timeline.js";
import { change, current } from "./view.js";
import { button, retryFailed } from "./widgets.js";

/** The controls whose change asks the server again. */
const ASKING = /** @type {const} */ (["direction", "depth", "to", "at", "compare"]);
const CONTROLS = /** @type {const} */ ([...ASKING, "when", "filter", "group", "order"]);
const POLL = 4000;
const PATIENCE = 10_000;

/** The commit that is on the screen. @type {number | undefined} */
let commit;
/** The view that the controls were last set from. @type {Partial<import("./view.js").View>} */
let controlled = {};
let asking = new AbortController();
let settled = Promise.resolve();
let wasAnswering = true;

/** A control is set only when its part of the view changes, so that what is being typed stays. */
function setControls() {
  const view = current();
  for (const name of CONTROLS) if (view[name] !== controlled[name]) byId(name).value = view[name];
  controlled = view;
  byId("jobs").checked = view.jobs !== "";
  byId("at").placeholder = view.when === "at" ? "now" : "A..B, a date, or 7d";
  byId("compare").disabled = byId("pin").disabled = view.when !== "at";
}

/** @type {(view: import("./view.js").View, signal: AbortSignal) => Promise<void>} */
async function showNode(view, signal) {
  const scene = await load(view, signal);
  commit = scene.about.commit;
  document.title = `${label(scene.about)} · lineagedb`;
  document.body.className = "";
  await Promise.all([showScene(scene, view, signal), showTimeline(view, scene.about, signal)]);
}

/** Clears the way for a message in the graph's place. */
function stop() {
  asking.abort();
  forgetScene();
  commit = undefined;
  show(byId("news"));
  document.body.className = current().node ? "stopped" : "home";
  document.body.ariaBusy = "false";
}

async function render() {
  asking.abort();
  const { signal } = (asking = new AbortController());
  const view = current();
  const focused = document.activeElement;
  setControls();
  document.body.ariaBusy = "true";
  show(byId("news"));
  try {
    if (view.node) await showNode(view, signal);
    else {
      forgetScene();
      document.title = "lineagedb";
      document.body.className = "home";
      commit = await showHome(signal);
    }
  } catch (error) {
    if (signal.aborted) return;
    stop();
    showError(/** @type {Error} */ (error));
  }
  if (signal.aborted) return;
  const hasLostFocus = !focused?.isConnected || focused === byId("search");
  if (hasLostFocus && document.activeElement === document.body) byId("graph").focus();
  document.body.ariaBusy = "false";
}

/** What someone is reading stays until they ask. An empty store has nothing to read. */
async function lookForNews() {
  const log = await ask("log", { limit: 1 }, AbortSignal.timeout(PATIENCE)).catch(() => null);
  if (commit === undefined) return;
  if (log && !wasAnswering) retryFailed();
  wasAnswering = Boolean(log);
  if (!log) show(byId("news"), "The server is not answering.");
  else if (log.commit === commit) show(byId("news"));
  else if (commit === 0) change({});
  else show(byId("news"), button("New data has arrived: refresh", () => change({}), "link"));
}

async function watch() {
  if (!document.hidden && commit !== undefined && document.body.ariaBusy === "false") await lookForNews();
  setTimeout(watch, POLL);
}

/** @param {string | null} theme */
const setTheme = (theme) => (document.documentElement.style.colorScheme = theme ?? "");

for (const name of ASKING) byId(name).onchange = () => change({ [name]: byId(name).value.trim() });
byId("when").onchange = () => change({ when: byId("when").value, at: "", compare: "" });
byId("jobs").onchange = () => change({ jobs: byId("jobs").checked ? "1" : "" });
// A time that was just typed may still be on its way to the server.
byId("pin").onclick = () => settled.then(() => shownTime() && change({ compare: shownTime() }));
byId("options").onclick = () => (byId("options").ariaExpanded = String(byId("options").ariaExpanded !== "true"));
byId("theme").onclick = () => {
  const theme = localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.setItem("theme", setTheme(theme === "dark" ? "light" : "dark"));
};
setTheme(localStorage.getItem("theme"));
addEventListener("popstate", () => (settled = render()));
addEventListener("glance", setControls);
addEventListener("unauthorized", () => {
  stop();
  askForToken();
});
settled = render();
setTimeout(watch, POLL);
