// The names of nodes, and times, as the page writes them.

/** @typedef {{kind: string, namespace: string, name: string, column?: string}} Name */

/** A text that the server resolves to just this node. @param {Name} node */
export const idOf = ({ kind, namespace, name, column }) =>
  `${kind === "job" ? "job" : "dataset"}:${namespace}/${name}${column ? `#${column}` : ""}`;

/** @param {Name} node */
export const label = ({ name, column }) => (column ? `${name}#${column}` : name);

/** The table of a column, or else the node itself. @type {(node: Name) => Name} */
export const tableOf = ({ kind, namespace, name }) => ({ kind: kind === "job" ? kind : "dataset", namespace, name });

const FILE = /\.(avro|csv|gz|jsonl?|orc|parquet|tsv|txt|xlsx?|xml|zst)$/i;

/** The schema or folder of a node, else its namespace, and the rest of its name. @param {Name} node */
export function parts({ kind, namespace, name }) {
  const isPath = name.includes("/") || FILE.test(name);
  const cut = kind === "job" ? -1 : name.slice(0, -1).lastIndexOf(isPath ? "/" : ".");
  return cut > 0 ? { place: name.slice(0, cut), title: name.slice(cut + 1) } : { place: namespace, title: name };
}

/** @param {string} time */
export const clock = (time) => time.replace("T", " ").replace("Z", "");

/** Sorts as the time does. A `Date` would drop the microseconds. @param {string} time */
export const exact = (time) => time.slice(0, 19) + time.slice(20, -1).padEnd(6, "0");

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
