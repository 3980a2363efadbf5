// The names of nodes, and times and counts, as the page writes them.

/** @typedef {{kind: string, namespace: string, name: string, column?: string}} Name */
/** @typedef {{from: string | null, to: string | null}} Interval */

/** The namespaces in which the server has given each name. @type {Map<string, Set<string>>} */
const namespaces = new Map();

/** @param {Name} node */
const keyOf = ({ kind, name }) => `${kind === "job"} ${name}`;

/** Takes note of any part of an answer that is a node. @type {(value: any) => any} */
export function learnName(value) {
  if (value?.kind && typeof value.namespace === "string" && typeof value.name === "string") {
    namespaces.set(keyOf(value), (namespaces.get(keyOf(value)) ?? new Set()).add(value.namespace));
  }
  return value;
}

/** Whether another namespace has the same name. @param {Name} node */
export const hasNamesake = (node) => (namespaces.get(keyOf(node))?.size ?? 0) > 1;

/** A namespace that ends at the first slash after any scheme. */
const PLAIN = /^([^/]*:\/\/)?[^/]*[^/:]$/;

/** The short ids that the server might cut at another slash, each with its exact form. @type {Map<string, string>} */
const exactForms = new Map();

/** A text that no other node has, and by which the server finds this one. @param {Name} node */
export function idOf({ kind, namespace, name, column }) {
  const whole = (/** @type {string} */ table) => `${kind === "job" ? "job" : "dataset"}:${table}${column ? `#${column}` : ""}`;
  const pair = whole(JSON.stringify([namespace, name]));
  if (!PLAIN.test(namespace) || (namespace + name).includes("#")) return pair;
  const id = whole(`${namespace}/${name}`);
  if (name.includes("/")) exactForms.set(id, pair);
  return id;
}

/** What to send to the server for an id, or for any other text. @param {string} text */
export const exactly = (text) => exactForms.get(text) ?? text;

/** @param {Name} node */
export const nameOf = ({ name, column }) => (column ? `${name}#${column}` : name);

/** As much as tells the node from all others that the page has met. @param {Name} node */
export const label = (node) => (hasNamesake(node) ? `${node.namespace}/${nameOf(node)}` : nameOf(node));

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

/** A `Date` would drop the microseconds. @param {string} time */
const exact = (time) => time.slice(0, 19) + time.slice(20, -1).padEnd(6, "0");

/** @type {(a: string, b: string) => number} */
export const byTime = (a, b) => Number(exact(a) > exact(b)) - Number(exact(a) < exact(b));

/** @param {Interval} interval */
export const span = ({ from, to }) => [from && `from ${clock(from)}`, to && `until ${clock(to)}`].filter(Boolean).join(" ") || "always";

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} word */
export const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** Those that are not empty, in one line. @param {unknown[]} facts */
export const dotted = (...facts) => facts.filter(Boolean).join(" · ");
