// Lays a folded scene out from left to right, and draws it.

import { Box, commonWidth, pressable } from "./box.js";
import { byId, show, svg } from "./dom.js";
import { idOf } from "./names.js";
import { curveBumpX, line } from "./vendor/d3.js";
import dagre from "./vendor/dagre.js";
import { change, unfold } from "./view.js";

/** @import {Name} from "./names.js" */
/** @typedef {{x: number, y: number, width: number, height: number}} Place Its `x` and `y` are those of its middle. */
/** @typedef {{from: string, to: string, mark: string, text?: string, source?: Name, target?: Name}} Link */

const FOLD_HEIGHT = 26;
const CHANGES = ["gained", "lost", "transient", "restored"];

/** dagre gives a point in each gap and each layer that an edge crosses. @type {(from: Place, to: Place, ports: number[], points: Place[]) => string} */
function route(from, to, [start, end], points) {
  if (from === to) {
    const x = from.x + from.width / 2;
    return `M${x} ${start - 6}C${x + 30} ${start - 20} ${x + 30} ${end + 20} ${x} ${end + 6}`;
  }
  const half = (Math.sign(to.x - from.x) * from.width) / 2;
  const layers = points.slice(1, -1).filter((_, at) => at % 2);
  const via = layers.flatMap(({ x, y }) => [[x - half, y], [x + half, y]]);
  return line().curve(curveBumpX)([[from.x + half, start], ...via, [to.x - half, end]]);
}

/** @type {(element: SVGElement, place: Place) => SVGElement} */
function placed(element, { x, y, width, height }) {
  element.setAttribute("transform", `translate(${x - width / 2} ${y - height / 2})`);
  return element;
}

/** @type {(fold: {key: string, size: number}, width: number) => SVGElement} */
const drawFold = ({ key, size }, width) =>
  svg(
    "g",
    { class: "fold", ...pressable(() => unfold(key)) },
    svg("rect", { width, height: FOLD_HEIGHT, rx: FOLD_HEIGHT / 2 }),
    svg("text", { x: width / 2, y: 17, class: "place" }, `${size.toLocaleString("en")} more`),
  );

/** @type {(link: Link, boxes: Map<string, Box>, layout: any) => SVGElement[]} */
function drawEdge({ from, to, mark, text, source, target }, boxes, layout) {
  /** @type {(id: string, column?: string) => number} */
  const port = (id, column) => layout.node(id).y - layout.node(id).height / 2 + (boxes.get(id)?.port(column) ?? FOLD_HEIGHT / 2);
  const d = route(layout.node(from), layout.node(to), [port(from, source?.column), port(to, target?.column)], layout.edge(from, to)?.points);
  const edge = svg("path", { class: `edge ${mark}`, d, "data-source": source ? idOf(source) : from, "data-target": target ? idOf(target) : to });
  if (!text) return [edge];
  // A wider line takes the pointer. The details of either end have the same text.
  return [edge, svg("path", { class: "handle", d, onclick: () => change({ selected: to, tab: "details" }) }, svg("title", {}, text))];
}

/**
 * Gives the size of the drawing, where its start is, and where to look first: at the nearest change or suspect, if there is one.
 * @param {ReturnType<typeof import("./fold.js").fold>} graph @param {string} start @param {string[]} unfolded
 */
export function draw({ nodes, edges, folds }, start, unfolded) {
  const width = commonWidth(nodes.map(([, vertex]) => vertex));
  const boxes = new Map(nodes.map(([id, vertex]) => [id, new Box(vertex, { width, isStart: id === start, unfolded })]));
  /** @type {Link[]} */
  const links = [...edges, ...folds.map(({ key, id, upstream }) => ({ from: upstream ? key : id, to: upstream ? id : key, mark: "folded" }))];

  const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 18, ranksep: 44, edgesep: 10, marginx: 8, marginy: 8 });
  for (const [id, { height }] of boxes) layout.setNode(id, { width, height });
  for (const { key } of folds) layout.setNode(key, { width, height: FOLD_HEIGHT });
  for (const { from, to } of links) if (from !== to) layout.setEdge(from, to, {});
  dagre.layout(layout);

  // The columns beyond a box's rows share one line.
  const paths = new Map(links.flatMap((it) => drawEdge(it, boxes, layout)).map((it) => [`${it.getAttribute("class")}${it.getAttribute("d")}`, it]));
  show(
    byId("scene"),
    ...paths.values(),
    ...[...boxes].map(([id, box]) => placed(box.element, layout.node(id))),
    ...folds.map((it) => placed(drawFold(it, width), layout.node(it.key))),
  );

  const centre = layout.node(start);
  const changed = edges.filter((it) => CHANGES.includes(it.mark)).map((it) => it.to);
  const suspected = nodes.filter(([, it]) => it.marks.includes("suspect")).map(([id]) => id);
  const sights = [...changed, ...suspected].map((id) => layout.node(id));
  const [focus = centre] = sights.sort((a, b) => Math.abs(a.x - centre.x) - Math.abs(b.x - centre.x));
  return { width: layout.graph().width, height: layout.graph().height, start: centre, focus };
}

/** @param {string} id */
export function highlight(id) {
  for (const element of byId("scene").querySelectorAll(".node, .edge")) {
    const ends = ["data-id", "data-source", "data-target"].map((name) => element.getAttribute(name));
    element.classList.toggle("selected", ends.includes(id));
  }
}
