// The part of a scene that is drawn: the nearest nodes, marked ones first, and a fold where some are left out.

import { idOf, tableOf } from "./names.js";

/** @import {Scene} from "./scene.js" */

/** The most nodes that are drawn, and that are drawn next to one node. */
const DRAWN = 120;
const BESIDE = 12;
/** Layout takes seconds with many more edges than this. */
const EDGES = 200;
const WAYS = /** @type {const} */ ([["upstream", "to", "from"], ["downstream", "from", "to"]]);

/** These are drawn wherever they lie, with a way to each. */
const SOUGHT = ["origin", "suspect", "symptom"];

/** The nodes after `start` on a shortest way to each of the `goals`. @type {(start: string, peers: Map<string, Set<string>>, goals: string[]) => string[]} */
function waysTo(start, peers, goals) {
  const parents = new Map([[start, start]]);
  for (const id of parents.keys()) for (const next of peers.get(id) ?? []) if (!parents.has(next)) parents.set(next, id);
  const wayTo = (/** @type {string} */ goal) => {
    const way = [];
    for (let id = goal; id !== start; id = parents.get(id) ?? start) way.push(id);
    return way.reverse();
  };
  return [...new Set(goals.filter((it) => parents.has(it)).flatMap(wayTo))];
}

/** @param {Scene} scene @param {string[]} unfolded */
export function fold({ start, nodes, edges }, unfolded) {
  const links = [...edges.values()].map((it) => ({ ...it, from: idOf(tableOf(it.source)), to: idOf(tableOf(it.target)) }));
  const peers = WAYS.map(([, near, far]) => new Map([...Map.groupBy(links, (it) => it[near])].map(([id, all]) => [id, new Set(all.map((it) => it[far]))])));
  const marked = new Set(links.flatMap((it) => (it.mark ? [it.from, it.to] : [])));
  nodes.forEach(({ marks }, id) => marks.length && marked.add(id));

  const shown = new Set([start]);
  const visited = WAYS.map(() => new Set([start]));
  let drawnLinks = 0;
  const isFull = () => shown.size >= DRAWN || drawnLinks >= EDGES;
  /** @param {string} id */
  const add = (id) => {
    if (!shown.has(id)) drawnLinks += peers.flatMap((it) => [...(it.get(id) ?? [])]).filter((it) => shown.has(it)).length;
    shown.add(id);
  };
  const places = WAYS.map(([name], way) => ({ id: start, way, key: `${name} ${start}` }));
  /** @param {{id: string, way: number}} place */
  const hidden = ({ id, way }) => [...(peers[way].get(id) ?? [])].filter((it) => !visited[way].has(it));
  /** @type {(id: string, way: number) => void} */
  const enter = (id, way) => {
    add(id);
    visited[way].add(id);
    places.push({ id, way, key: `${WAYS[way][0]} ${id}` });
  };
  /** @type {(place: {id: string, way: number}, room: number) => void} */
  const open = (place, room) => {
    for (const id of hidden(place).sort((a, b) => Number(marked.has(b)) - Number(marked.has(a))).slice(0, room)) enter(id, place.way);
  };
  const goals = SOUGHT.flatMap((mark) => [...nodes].filter(([, it]) => it.marks.includes(mark)).map(([id]) => id));
  for (const way of WAYS.keys()) for (const id of waysTo(start, peers[way], goals)) isFull() || enter(id, way);
  for (const place of places) isFull() || open(place, BESIDE);
  // A diff has no depth, so no edge here may lead to some of its changes. Nor does one to the far end of no path.
  const behindFolds = new Set(places.flatMap(hidden));
  for (const id of nodes.keys()) if (!isFull() && !behindFolds.has(id) && (marked.has(id) || !links.length)) add(id);
  // These come last, so that opening a fold takes no other node's room.
  for (const key of unfolded) places.filter((it) => it.key === key).forEach((it) => open(it, 2 * BESIDE));

  const folds = places.map((it) => ({ ...it, upstream: it.way === 0, size: hidden(it).filter((id) => !shown.has(id)).length }));
  return {
    nodes: [...nodes].filter(([id]) => shown.has(id)),
    edges: links.filter(({ from, to }) => shown.has(from) && shown.has(to)),
    folds: folds.filter((it) => it.size),
  };
}
