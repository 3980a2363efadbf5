// What is drawn and listed for one view. Every node, edge, mark and count in it is the server's.

import { idOf, tableOf } from "./names.js";

/** @import {Name} from "./names.js" */
/**
 * A table or a job. Its last mark gives its colour.
 * @typedef {{name: Name, marks: string[], remarks: string[], columns: Map<string, string>}} Vertex
 */
/** @typedef {{source: Name, target: Name, mark: string, text?: string}} Link */
/**
 * A row without a node says that its side of the answer is cut.
 * @typedef {{node?: Name, target?: Name, side: string, depth?: number, mark?: string, detail?: string, owners?: string[]}} Row
 */
/** @typedef {{text: string, mark?: string}} Line */

export class Scene {
  /** @type {Map<string, Vertex>} */ nodes = new Map();
  /** @type {Map<string, Link>} */ edges = new Map();
  /** The answer as a list. @type {Row[]} */ rows = [];
  /** The answer in a few lines. @type {Line[]} */ lines = [];
  /** @type {Set<string>} */ notes = new Set();
  /** The answer to `taint`, or why there is none. @type {any} */ taint;
  /** The same for `why`. @type {any} */ why;

  /**
   * @param {any} about The answer to `show` for the node in the centre.
   * @param {string} window The window that is looked at, if any.
   */
  constructor(about, window) {
    this.about = about;
    this.window = window;
    this.start = idOf(tableOf(about));
    this.add(tableOf(about));
    for (const { name } of columnsOf(about)) this.add({ ...about, column: name });
  }

  /** @param {Name} node */
  has(node) {
    return this.nodes.has(idOf(tableOf(node)));
  }

  /** @param {Name} node */
  add(node, mark = "") {
    const id = idOf(tableOf(node));
    /** @type {Vertex} */
    const vertex = this.nodes.get(id) ?? { name: tableOf(node), marks: [], remarks: [], columns: new Map() };
    if (node.column) vertex.columns.set(node.column, mark || vertex.columns.get(node.column) || "");
    else if (mark && !vertex.marks.includes(mark)) vertex.marks.push(mark);
    this.nodes.set(id, vertex);
    return vertex;
  }

  /** @param {{source: Name, target: Name, text?: string}} edge */
  join({ source, target, text }, mark = "") {
    this.add(source);
    this.add(target);
    const key = JSON.stringify([idOf(source), idOf(target)]);
    if (mark || !this.edges.has(key)) this.edges.set(key, { source, target, mark, text });
  }

  /** The only filter is the page's own, on jobs, which it counts apart. @param {any} answer */
  note(answer) {
    for (const { code, text } of answer.notes) if (code !== "all_filtered") this.notes.add(text);
  }
}

/** From the answer to `show`. @type {(about: any) => {name: string, type?: string, description?: string}[]} */
export const columnsOf = ({ schema, other_columns = [] }) => [...schema, ...other_columns.map((/** @type {string} */ name) => ({ name }))];

/** From the `owners` of an answer. @type {(owners?: {owner: string | null, nodes: Name[]}[]) => (node: Name) => string[]} */
export function ownersIn(owners = []) {
  const pairs = owners.flatMap(({ owner, nodes }) => (owner ? nodes.map((it) => ({ id: idOf(it), owner })) : []));
  const byId = Map.groupBy(pairs, (it) => it.id);
  return (node) => (byId.get(idOf(node)) ?? byId.get(idOf(tableOf(node))) ?? []).map((it) => it.owner);
}
