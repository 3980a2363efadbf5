// The answer as a list, to filter, sort, group and download.

import { byId, html, show } from "./dom.js";
import { count, dotted, nameOf, parts } from "./names.js";
import { change, current } from "./view.js";
import { chip, link, note, row, some } from "./widgets.js";

/** @import {Name} from "./names.js" */
/** @import {Row} from "./scene.js" */
/** @typedef {Row & {node: Name}} Item */

/** @type {Item[]} */
let items = [];
/** No filter hides these. @type {Row[]} */
let cuts = [];

/** @type {Record<string, (item: Item) => string>} */
const ORDERS = {
  answer: () => "",
  name: (it) => nameOf(it.node),
  kind: (it) => (it.target ? "edge" : it.node.kind),
  status: (it) => it.mark ?? "",
};
/** @type {Record<string, (item: Item) => string[]>} */
const GROUPS = {
  direction: (it) => [it.side],
  schema: (it) => [parts(it.node).place],
  owner: ({ owners }) => (owners?.length ? owners : [owners ? "no owner" : "owners not in this answer"]),
};

const HEADER = ["direction", "kind", "namespace", "name", "column", "target_namespace", "target", "depth", "status", "detail", "owners"];

/** @param {Row} row */
function cells({ side, node, target, depth, mark, detail = "", owners }) {
  const ends = [target ? "edge" : node?.kind, node?.namespace, node?.name, node?.column, target?.namespace, target && nameOf(target)];
  return [side, ...ends, depth, mark, detail, owners?.join(", ")].map((it) => String(it ?? ""));
}

function chosen() {
  const { filter, order } = current();
  const words = filter.toLowerCase().split(/\s+/);
  const kept = items.filter(({ node, target }) => {
    const names = (target ? [node, target] : [node]).map((it) => `${it.namespace}/${nameOf(it)}`.toLowerCase());
    return words.every((word) => names.some((name) => name.includes(word)));
  });
  const { compare } = new Intl.Collator("en", { numeric: true });
  return kept.sort((a, b) => compare(ORDERS[order](a), ORDERS[order](b)));
}

/** @param {Item} item */
function drawRow({ node, target, depth, mark, detail = "", owners = [] }) {
  const facts = dotted(target ? "edge" : node.kind, !target && node.namespace, depth && `depth ${depth}`, ...owners, detail);
  return row(facts, mark && chip(mark, mark), link(node), target && "→ ", target && link(target));
}

export function drawList() {
  const kept = chosen();
  const keysOf = GROUPS[current().group];
  const groups = [...Map.groupBy(kept.flatMap((item) => keysOf(item).map((key) => ({ key, item }))), (it) => it.key)];
  const drawGroup = (/** @type {typeof groups[0]} */ [key, members]) => {
    const summary = html("summary", {}, key, html("small", {}, members.length.toLocaleString("en")));
    return html("details", groups.length <= 4 ? { open: "" } : {}, summary, ...some(members, (it) => drawRow(it.item)));
  };
  const size = html("p", {}, `${kept.length.toLocaleString("en")} of ${count(items.length, "row")}`);
  show(byId("rows"), size, ...cuts.map((it) => note(dotted(it.side, it.detail))), ...some(groups, drawGroup));
}

/** @param {Row[]} rows */
export function setRows(rows) {
  items = /** @type {Item[]} */ (rows.filter((it) => it.node));
  cuts = rows.filter((it) => !it.node);
}

/** A spreadsheet would run a cell that starts like a formula. @param {string} text */
const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

for (const id of ["filter", "order", "group"]) byId(id).oninput = () => change({ [id]: byId(id).value });
byId("download").onclick = () => {
  const text = [HEADER, ...[...chosen(), ...cuts].map(cells)].map((line) => `${line.map(quoted).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
  html("a", { href, download: "lineage.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
