// What is being looked at. All of it is in the URL.

const DEFAULTS = {
  node: "",
  direction: "both",
  depth: "3",
  jobs: "",
  at: "",
  compare: "",
  /** The dataset that had bad data, and the window in which it did. */
  tainted: "",
  between: "",
  selected: "",
  /** A line for each time that a fold was opened. */
  unfolded: "",
};

/** @typedef {typeof DEFAULTS} View */

/** @returns {View} */
export const current = () => ({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.search)) });

/** @param {Partial<View>} changes */
export function change(changes) {
  const entries = Object.entries({ ...current(), ...changes });
  const set = entries.filter(([key, value]) => value !== DEFAULTS[/** @type {keyof View} */ (key)]);
  // Only going to another node is a step for the back button.
  history["node" in changes ? "pushState" : "replaceState"](null, "", `?${new URLSearchParams(set)}`);
  dispatchEvent(new Event("popstate"));
}

/** @param {string} node */
export const centreOn = (node) => change({ node, selected: "", unfolded: "" });

/** @param {View} view */
export const directions = ({ direction }) => (direction === "both" ? ["upstream", "downstream"] : [direction]);
