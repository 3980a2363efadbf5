// Lays a folded graph out from left to right, and draws it.

import { label } from "./api.js";
import { byId, show, svg } from "./dom.js";
import dagre from "./vendor/dagre.js";
import { centreOn, change, current } from "./view.js";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {width: number, height: number}} Box */

const WORDS = /** @type {Record<string, string>} */ ({ bad: "bad", origin: "source of bad data", maybe: "may be bad", clean: "clean again" });
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @type {(text: string, font: string) => number} */
function width(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

/** The end of a name is what tells it from its neighbours. @type {(text: string, length: number) => string} */
const tail = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

/** Two lines: the last part of the name, under where it lives. @param {import("./lineage.js").Vertex} node */
function lines({ name, mark, status }) {
  const cut = name.kind === "job" ? -1 : name.column ? name.name.length : name.name.lastIndexOf(".");
  const place = cut > 0 ? label(name).slice(0, cut) : name.namespace;
  return [tail(label(name).slice(cut > 0 ? cut + 1 : 0), 40), [tail(place, 30), mark, status && WORDS[status]].filter(Boolean).join(" · ")];
}

/** @type {(from: Box, to: Box, points: Point[]) => string} */
function curve(from, to, points) {
  if (from === to) return `M${from.x + 14} ${from.y - from.height / 2}c0 -22 -28 -22 -28 0`;
  const side = Math.sign(to.x - from.x);
  const ends = [{ x: from.x + (side * from.width) / 2, y: from.y }, { x: to.x - (side * to.width) / 2, y: to.y }];
  // dagre gives a point in each layer and in each gap. Those in the layers keep an edge clear of nodes.
  const via = [ends[0], ...points.slice(1, -1).filter((_, at) => at % 2), ends[1]];
  const bends = via.slice(1).map(({ x, y }, at) => `C${(x + via[at].x) / 2} ${via[at].y} ${(x + via[at].x) / 2} ${y} ${x} ${y}`);
  return `M${via[0].x} ${via[0].y}${bends.join("")}`;
}

/** @type {(box: Box, attributes: Record<string, any>, radius: number, ...children: Element[]) => SVGElement} */
function button({ x, y, width, height }, attributes, radius, ...children) {
  const frame = svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: radius });
  return svg("g", { transform: `translate(${x} ${y})`, tabindex: 0, role: "button", ...attributes }, frame, ...children);
}

/**
 * Gives the size of the drawing, and where its start is.
 * @param {ReturnType<typeof import("./lineage.js").fold>} graph @param {string} start
 */
export function draw({ nodes, edges, folds }, start) {
  const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 18, ranksep: 48, edgesep: 10 });
  for (const [id, node] of nodes) {
    const [title, place] = lines(node);
    layout.setNode(id, { width: 28 + Math.max(width(title, "600 13px"), width(place, "11px")), height: 46 });
  }
  folds.forEach(({ key }) => layout.setNode(key, { width: 104, height: 26 }));
  const links = edges.concat(
    folds.map(({ key, id, upstream }) => ({ source: upstream ? key : id, target: upstream ? id : key, mark: "folded" })),
  );
  links.forEach(({ source, target }) => layout.setEdge(source, target, {}));
  dagre.layout(layout);
  // With one width to a layer, no edge runs behind a wider neighbour.
  for (const layer of Map.groupBy(nodes.map(([id]) => layout.node(id)), (box) => box.x).values()) {
    const widest = Math.max(...layer.map((box) => box.width));
    layer.forEach((box) => (box.width = widest));
  }

  const paths = links.map(({ source, target, mark }) => {
    const d = curve(layout.node(source), layout.node(target), layout.edge(source, target).points);
    return svg("path", { class: `edge ${mark}`, d, "data-source": source, "data-target": target });
  });
  const boxes = nodes.map(([id, node]) => {
    const [title, place] = lines(node);
    const attributes = {
      class: `node ${node.name.kind} ${node.mark || node.status || ""} ${id === start ? "start" : ""}`,
      "data-id": id,
      onclick: () => change({ selected: id }),
      ondblclick: () => centreOn(id),
      onkeydown: (/** @type {KeyboardEvent} */ { key }) => {
        if (key === "Enter") centreOn(id);
        if (key === " ") change({ selected: id });
      },
    };
    const texts = [svg("title", {}, id), svg("text", { y: -5, class: "place" }, place), svg("text", { y: 12 }, title)];
    return button(layout.node(id), attributes, node.name.kind === "job" ? 23 : 7, ...texts);
  });
  const pills = folds.map(({ key, size }) => {
    const open = () => change({ unfolded: `${current().unfolded}\n${key}` });
    const onkeydown = (/** @type {KeyboardEvent} */ event) => ["Enter", " "].includes(event.key) && open();
    const text = svg("text", { y: 4 }, `${size.toLocaleString("en")} more`);
    return button(layout.node(key), { class: "fold", onclick: open, onkeydown }, 13, text);
  });
  show(byId("scene"), ...paths, ...boxes, ...pills);
  return { width: layout.graph().width, height: layout.graph().height, start: layout.node(start) };
}

/** @param {string} id */
export function highlight(id) {
  for (const element of byId("scene").children) {
    const ends = ["data-id", "data-source", "data-target"].map((name) => element.getAttribute(name));
    element.classList.toggle("selected", ends.includes(id));
  }
}
