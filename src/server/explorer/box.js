// The box of one node: its lines of text, and a row for each column. Text is wrapped and never cut, so two names never
// look alike.

import { svg } from "./dom.js";
import { hasNamesake, idOf, parts } from "./names.js";
import { centreOn, change, unfold } from "./view.js";

/** @import {Vertex} from "./scene.js" */
/** @typedef {{text: string, style: keyof typeof STYLES}} Text */

const STYLES = {
  place: { font: "11px", height: 14 },
  title: { font: "600 13px", height: 17 },
  column: { font: "12px", height: 15 },
};
const LEAST_WIDTH = 130;
const MOST_WIDTH = 240;
const MARGIN = 26;
/** The columns that have a row at first, and that each press adds. */
const ROWS = 10;
const MORE_ROWS = 100;
/** @type {Record<string, string>} */
const WORDS = { origin: "the origin", maybe: "may be bad", clean: "clean again", unknown: "may be involved", suspect: "", symptom: "" };
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {Text} text */
function measure({ text, style }) {
  ruler.font = `${STYLES[style].font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

/** Breaks after a separator where it can. @type {(text: Text, width: number) => Text[]} */
function wrap({ text, style }, width) {
  const fits = (/** @type {string} */ text) => measure({ text, style }) <= width - MARGIN;
  const lines = [""];
  for (const piece of text.split(/(?<=[ _./:-])/).flatMap((it) => (fits(it) ? [it] : [...it]))) {
    if (fits(lines[lines.length - 1] + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines.map((text) => ({ text, style }));
}

/** @type {(vertex: Vertex) => Text[]} */
function headOf({ name, marks, remarks }) {
  const { place, title } = parts(name);
  const above = new Set([hasNamesake(name) ? name.namespace : place, place]);
  const below = new Set([...marks.map((it) => WORDS[it] ?? it), ...remarks].filter(Boolean));
  const small = (/** @type {string} */ text) => /** @type {Text} */ ({ text, style: "place" });
  return [...[...above].map(small), { text: title, style: "title" }, ...[...below].map(small)];
}

/** The columns that get a row, marked ones first. @type {(vertex: Vertex, presses: number) => [string, string][]} */
function rowsOf({ columns }, presses) {
  const rank = (/** @type {string} */ mark) => ["indirect", ""].indexOf(mark);
  return [...columns].sort((a, b) => rank(a[1]) - rank(b[1])).slice(0, ROWS + presses * MORE_ROWS);
}

/** Every box has one width, so that an edge which is level across a layer is clear of all its nodes. @param {Vertex[]} vertices */
export function commonWidth(vertices) {
  const columns = vertices.flatMap((it) => rowsOf(it, 0)).map(([text]) => /** @type {Text} */ ({ text, style: "column" }));
  const widest = Math.max(...[...vertices.flatMap(headOf), ...columns].map(measure));
  return Math.min(MOST_WIDTH, Math.max(LEAST_WIDTH, Math.ceil(widest) + MARGIN));
}

/** The graph is one stop for Tab, and arrows move within it. @type {(act: () => void, enter?: () => void) => Record<string, any>} */
export const pressable = (act, enter = act) => ({
  tabindex: -1,
  role: "button",
  onclick: act,
  onkeydown: (/** @type {KeyboardEvent} */ { key }) => (key === "Enter" ? enter() : key === " " && act()),
});

export class Box {
  /** How far down each column's row has its middle. @type {Map<string, number>} */
  ports = new Map();
  /** How far down the box is filled. */
  height = 6;

  /**
   * @param {Vertex} vertex
   * @param {{width: number, isStart: boolean, unfolded: string[]}} setting
   */
  constructor(vertex, { width, isStart, unfolded }) {
    const { name, marks, columns } = vertex;
    const id = idOf(name);
    this.width = width;
    const texts = headOf(vertex).flatMap((it) => this.write(it, width / 2));
    this.height += 6;
    this.middle = this.height / 2;

    const key = `columns ${id}`;
    const shown = rowsOf(vertex, unfolded.filter((it) => it === key).length);
    const rows = shown.map(([column, mark]) => {
      const own = idOf({ ...name, column });
      const top = this.height;
      const row = this.row(column, { class: `column ${mark}`, "data-id": own, ...pressable(() => centreOn(own)) });
      this.ports.set(column, (top + this.height) / 2);
      return row;
    });
    const rest = columns.size - shown.length;
    this.restPort = this.height + 9;
    if (rest) rows.push(this.row(`${rest.toLocaleString("en")} more columns`, { class: "column more", ...pressable(() => unfold(key)) }));
    if (rows.length) this.height += 4;

    const select = () => change({ selected: id, tab: "details" });
    const attributes = { class: `node ${name.kind} ${marks.at(-1) ?? ""} ${isStart ? "start" : ""}`, "data-id": id, "aria-label": id };
    const frame = svg("rect", { width, height: this.height, rx: name.kind === "job" ? 20 : 7 });
    const head = svg("g", { ...attributes, ...pressable(select, () => centreOn(id)), ondblclick: () => centreOn(id) }, frame, ...texts);
    this.element = svg("g", {}, svg("title", {}, id), head, ...rows);
  }

  /** Adds the lines of a text. @type {(text: Text, x: number) => SVGElement[]} */
  write(text, x) {
    return wrap(text, this.width).map(({ text, style }) => {
      this.height += STYLES[style].height;
      return svg("text", { x, y: this.height - 4, class: style === "place" ? style : "" }, text);
    });
  }

  /** @type {(text: string, attributes: Record<string, any>) => SVGElement} */
  row(text, attributes) {
    const top = this.height;
    this.height += 2;
    const texts = this.write({ text, style: "column" }, 12);
    this.height += 3;
    return svg("g", attributes, svg("rect", { x: 4, y: top, width: this.width - 8, height: this.height - top - 1, rx: 4 }), ...texts);
  }

  /** How far down an edge meets the box. @param {string} [column] */
  port(column) {
    return column ? (this.ports.get(column) ?? this.restPort) : this.middle;
  }
}
