// What is being looked at. All of it is in the URL.

const DEFAULTS = {
  node: "",
  direction: "both",
  depth: "3",
  jobs: "",
  /** Whether `at` is an instant, or a window for `during` or `flow`. */
  when: "at",
  at: "",
  compare: "",
  /** The other end of a path. */
  to: "",
  /** The dataset that had bad data, and the window in which it did or the run that wrote it. Or only a run. */
  tainted: "",
  between: "",
  partition: "",
  run: "",
  /** Whether suspects are shown, and from when on. */
  why: "",
  since: "",
  selected: "",
  tab: "",
  filter: "",
  group: "direction",
  order: "answer",
  /** A line for each time that a fold was opened. */
  unfolded: "",
};

/** @typedef {typeof DEFAULTS} View */

/** The changes that need no new answer. */
const GLANCES = ["selected", "tab", "unfolded", "filter", "group", "order"];

/** @type {Record<string, string[]>} */
const CHOICES = {
  direction: ["upstream", "downstream"],
  when: ["during", "flow"],
  jobs: ["1"],
  why: ["1"],
  group: ["schema", "owner"],
  order: ["name", "kind", "status"],
};

/** @returns {View} */
export function current() {
  const given = [...new URLSearchParams(location.search)].filter(([key]) => Object.hasOwn(DEFAULTS, key));
  return { ...DEFAULTS, ...Object.fromEntries(given.filter(([key, value]) => CHOICES[key]?.includes(value) ?? true)) };
}

/**
 * Any change but a glance asks the server again, even if it changes nothing.
 * @param {Partial<View>} changes
 * @param {string} gesture Changes in a row by one gesture are one step for the back button.
 */
export function change(changes, gesture = "") {
  const entries = Object.entries({ ...current(), ...changes });
  const set = entries.filter(([key, value]) => value !== DEFAULTS[/** @type {keyof View} */ (key)]);
  const keys = Object.keys(changes);
  const url = `?${new URLSearchParams(set)}`;
  const isGlance = keys.length > 0 && keys.every((key) => GLANCES.includes(key));
  const isStep = !isGlance && url !== (location.search || "?") && !(gesture && history.state === gesture);
  history[isStep ? "pushState" : "replaceState"](gesture, "", url);
  dispatchEvent(new Event(isGlance ? "glance" : "popstate"));
}

/** @param {string} node */
export const centreOn = (node) => change({ node, to: "", selected: "", unfolded: "", filter: "" });

/** @param {string} key */
export const unfold = (key) => change({ unfolded: `${current().unfolded}\n${key}` });

/** With no dataset or run, it closes the one that is open. @param {{tainted?: string, between?: string, partition?: string, run?: string}} incident */
export const openIncident = ({ tainted = "", between = "", partition = "", run = "" }) =>
  change({ tainted, between, partition, run, tab: tainted && "incident" });

/** @param {string} node */
export const reset = (node) => change({ ...DEFAULTS, node });

/** @param {View} view */
export const directions = ({ direction }) => (direction === "both" ? ["upstream", "downstream"] : [direction]);
