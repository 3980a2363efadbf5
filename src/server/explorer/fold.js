// The part of a scene that is drawn: the nearest nodes, marked ones first, and a fold where some are left out.

import { idOf, tableOf } from "./names.js";

/** @import {Scene} from "./scene.js" */

/** The most nodes that are drawn, and that are drawn next to one node. */
const DRAWN = 120, BESIDE = 12;
/** Layout takes seconds with many more edges than this. */
const EDGES = 200;
const WAYS = /** @type {const} */ ([["upstream", "to", "from"], ["downstream", "from", "to"]]);

/** @param {Scene} scene @param {string} unfolded */
export function fold({ start, nodes, edges }, unfolded) {
  const links = [...edges.values()].map((it) => ({ ...it, from: idOf(tableOf(it.source)), to: idOf(tableOf(it.target)) }));
  const peers = WAYS.map(([, near, far]) => new Map([...Map.groupBy(links, (it) => it[near])].map(([id, all]) => [id, new Set(all.map((it) => it[far]))])));
  const marked = new Set(links.flatMap((it) => (it.mark ? [it.from, it.to] : [])));
  nodes.forEach(({ mark }, id) => mark && marked.add(id));

  const [shown, opened] = [new Set([start]), unfolded.split("\n")];
  let drawnLinks = 0;
  const isFull = () => shown.size >= DRAWN || drawnLinks >= EDGES;
  /** @type {{key: string, id: string, upstream: boolean, hidden: string[]}[]} */
  const folds = [];
  const queue = WAYS.map((_, way) => ({ id: start, way }));
  const visited = WAYS.map(() => new Set([start]));
  /** @param {string} id */
  const add = (id) => {
    if (!shown.has(id)) drawnLinks += peers.flatMap((it) => [...(it.get(id) ?? [])]).filter((it) => shown.has(it)).length;
    shown.add(id);
  };
  for (const { id, way } of queue) {
    const fresh = [...(peers[way].get(id) ?? [])].filter((it) => !visited[way].has(it));
    fresh.sort((a, b) => Number(marked.has(b)) - Number(marked.has(a)));
    const key = `${WAYS[way][0]} ${id}`;
    for (const peer of fresh.splice(0, (isFull() ? 0 : BESIDE) + 2 * BESIDE * opened.filter((it) => it === key).length)) {
      add(peer);
      visited[way].add(peer);
      queue.push({ id: peer, way });
    }
    folds.push({ key, id, upstream: way === 0, hidden: fresh });
  }
  // A diff has no depth, so no edge here may lead to some of its changes. Nor does one to the far end of no path.
  const behindFolds = new Set(folds.flatMap((it) => it.hidden));
  const apart = [...nodes.keys()].filter((id) => !behindFolds.has(id) && (marked.has(id) || !links.length));
  apart.forEach((id) => isFull() || add(id));
  return {
    nodes: [...nodes].filter(([id]) => shown.has(id)),
    edges: links.filter(({ from, to }) => shown.has(from) && shown.has(to)),
    folds: folds.map((it) => ({ ...it, size: it.hidden.filter((id) => !shown.has(id)).length })).filter((it) => it.size),
  };
}
