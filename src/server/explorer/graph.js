// Lays a folded scene out from left to right, and draws it.

import { byId, show, svg } from "./dom.js";
import { idOf, parts } from "./names.js";
import { curveBumpX, line } from "./vendor/d3.js";
import dagre from "./vendor/dagre.js";
import { centreOn, change, current } from "./view.js";

/** @import {Vertex} from "./scene.js" */
/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** Every box has one width, so that an edge which is level across a layer is clear of all its nodes. */
const WIDTH = 200, HEAD = 46, ROW = 20, ROWS = 10;
/** @type {Record<string, string>} */
const WORDS = { origin: "bad from here", maybe: "may be bad", clean: "clean again", unknown: "may be involved" };
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** The end of a name is what tells it from its neighbours. @type {(text: string, font: string) => string} */
function tail(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  let kept = [...text.slice(-80)];
  while (ruler.measureText(kept.join("")).width > WIDTH - 26) kept = kept.slice(1);
  return kept.join("") === text ? text : `…${kept.join("")}`;
}

/** The columns that get a row, marked ones first. @param {Vertex} node */
const rowsOf = ({ columns }) => [...columns].sort((a, b) => Number(!a[1]) - Number(!b[1])).slice(0, ROWS);

/** @param {Vertex} node */
const heightOf = (node) => HEAD + ROW * Math.min(node.columns.size, ROWS + 1);

/** @type {(act: () => void) => Record<string, any>} */
const pressable = (act) => ({
  tabindex: 0,
  role: "button",
  onclick: act,
  onkeydown: (/** @type {KeyboardEvent} */ { key }) => ["Enter", " "].includes(key) && act(),
});

/** @type {(id: string, node: Vertex, box: Box, isStart: boolean, isNamesake: boolean) => SVGElement} */
function drawNode(id, node, { x, y, height }, isStart, isNamesake) {
  const { name, mark, columns } = node;
  const { place, title } = parts(name);
  const above = [isNamesake ? name.namespace : place, WORDS[mark] ?? mark].filter(Boolean).join(" · ");
  const head = svg(
    "g",
    {
      class: `node ${name.kind} ${mark} ${isStart ? "start" : ""}`,
      "data-id": id,
      ...pressable(() => change({ selected: id, tab: "details" })),
      ondblclick: () => centreOn(id),
      onkeydown: (/** @type {KeyboardEvent} */ { key }) => (key === "Enter" ? centreOn(id) : key === " " && change({ selected: id, tab: "details" })),
    },
    svg("title", {}, id),
    svg("rect", { width: WIDTH, height, rx: name.kind === "job" ? HEAD / 2 : 7 }),
    svg("text", { x: WIDTH / 2, y: 18, class: "place" }, tail(above, "11px")),
    svg("text", { x: WIDTH / 2, y: 35 }, tail(title, "600 13px")),
  );
  const rows = rowsOf(node).map(([column, mark], at) => {
    const own = idOf({ ...name, column });
    return svg(
      "g",
      { class: `column ${mark}`, "data-id": own, transform: `translate(0 ${HEAD + ROW * at - 3})`, ...pressable(() => centreOn(own)) },
      svg("rect", { x: 4, width: WIDTH - 8, height: ROW - 1, rx: 4 }),
      svg("text", { x: 12, y: 14 }, tail(column, "12px")),
    );
  });
  const more = columns.size > ROWS && svg("text", { x: WIDTH / 2, y: height - 9, class: "place" }, `${(columns.size - ROWS).toLocaleString("en")} more columns`);
  return svg("g", { transform: `translate(${x - WIDTH / 2} ${y - height / 2})` }, head, ...rows, more);
}

/** How far down its box an edge meets a node. @type {(node: Vertex | undefined, box: Box, column?: string) => number} */
function port(node, { y, height }, column) {
  const at = node && column ? rowsOf(node).findIndex(([name]) => name === column) : undefined;
  return y - height / 2 + (at === undefined ? Math.min(HEAD, height) / 2 : HEAD + ROW * (at < 0 ? ROWS : at) + 7);
}

/** dagre gives a point in each gap and each layer that an edge crosses. @type {(from: Box, to: Box, ports: number[], points: Box[]) => string} */
function route(from, to, [start, end], points) {
  if (from === to) return `M${from.x + WIDTH / 2} ${start - 6}C${from.x + WIDTH / 2 + 30} ${start - 20} ${from.x + WIDTH / 2 + 30} ${end + 20} ${from.x + WIDTH / 2} ${end + 6}`;
  const half = (Math.sign(to.x - from.x) * WIDTH) / 2;
  const layers = points.slice(1, -1).filter((_, at) => at % 2);
  const via = layers.flatMap(({ x, y }) => [[x - half, y], [x + half, y]]);
  return line().curve(curveBumpX)([[from.x + half, start], ...via, [to.x - half, end]]);
}

/**
 * Gives the size of the drawing, where its start is, and where to look first: at the nearest change, if there is one.
 * @param {ReturnType<typeof import("./fold.js").fold>} graph @param {string} start
 */
export function draw({ nodes, edges, folds }, start) {
  const layout = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 18, ranksep: 56, edgesep: 10, marginx: 8, marginy: 8 });
  nodes.forEach(([id, node]) => layout.setNode(id, { width: WIDTH, height: heightOf(node) }));
  folds.forEach(({ key }) => layout.setNode(key, { width: WIDTH, height: 26 }));
  /** @type {{from: string, to: string, mark: string, source?: import("./names.js").Name, target?: import("./names.js").Name}[]} */
  const links = [...edges, ...folds.map(({ key, id, upstream }) => ({ from: upstream ? key : id, to: upstream ? id : key, mark: "folded" }))];
  links.forEach(({ from, to }) => from === to || layout.setEdge(from, to, {}));
  dagre.layout(layout);

  const [byName, vertices] = [Map.groupBy(nodes, ([, it]) => it.name.name), new Map(nodes)];
  const paths = links.map(({ from, to, mark, source, target }) => {
    const ports = [port(vertices.get(from), layout.node(from), source?.column), port(vertices.get(to), layout.node(to), target?.column)];
    const d = route(layout.node(from), layout.node(to), ports, layout.edge(from, to)?.points);
    return svg("path", { class: `edge ${mark}`, d, "data-source": source ? idOf(source) : from, "data-target": target ? idOf(target) : to });
  });
  // The columns beyond a box's rows share one line.
  const distinct = new Map(paths.map((it) => [`${it.getAttribute("class")}${it.getAttribute("d")}`, it])).values();
  const boxes = nodes.map(([id, node]) => drawNode(id, node, layout.node(id), id === start, byName.get(node.name.name)?.length !== 1));
  const pills = folds.map(({ key, size }) => {
    const { x, y } = layout.node(key);
    return svg(
      "g",
      { class: "fold", transform: `translate(${x - WIDTH / 2} ${y - 13})`, ...pressable(() => change({ unfolded: `${current().unfolded}\n${key}`, tab: "list" })) },
      svg("rect", { width: WIDTH, height: 26, rx: 13 }),
      svg("text", { x: WIDTH / 2, y: 17, class: "place" }, `${size.toLocaleString("en")} more`),
    );
  });
  show(byId("scene"), ...distinct, ...boxes, ...pills);
  const changed = edges.filter((it) => ["gained", "lost", "transient", "restored"].includes(it.mark)).map((it) => layout.node(it.to));
  const { x } = layout.node(start);
  const [focus = layout.node(start)] = changed.sort((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x));
  return { width: layout.graph().width, height: layout.graph().height, start: layout.node(start), focus };
}

/** @param {string} id */
export function highlight(id) {
  for (const element of byId("scene").querySelectorAll(".node, .edge")) {
    const ends = ["data-id", "data-source", "data-target"].map((name) => element.getAttribute(name));
    element.classList.toggle("selected", ends.includes(id));
  }
}
