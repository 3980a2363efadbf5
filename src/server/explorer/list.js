// The answer as a list, to filter, sort, group and download.

import { byId, html, show } from "./dom.js";
import { count, label, parts } from "./names.js";
import { chip, link, row, some } from "./widgets.js";

/** @import {Row} from "./scene.js" */

/** @type {Row[]} */
let rows = [];

/** @type {Record<string, (row: Row) => string>} */
const ORDERS = { answer: () => "", name: (it) => label(it.node), kind: (it) => (it.target ? "edge" : it.node.kind), status: (it) => it.mark ?? "" };
/** @type {Record<string, (row: Row) => string[]>} */
const GROUPS = { direction: (it) => [it.side], schema: (it) => [parts(it.node).place], owner: ({ owners }) => (owners?.length ? owners : [owners ? "no owner" : "owners not in this answer"]) };

const HEADER = ["direction", "kind", "namespace", "name", "column", "target_namespace", "target", "depth", "status", "detail", "owners"];
/** @param {Row} row */
const cells = ({ side, node, target, depth, mark, detail, owners }) =>
  [side, target ? "edge" : node.kind, node.namespace, node.name, node.column, target?.namespace, target && label(target), depth, mark, detail, owners?.join(", ")].map((it) => String(it ?? ""));

function chosen() {
  const [words, order] = [byId("filter").value.toLowerCase().split(/\s+/), ORDERS[byId("order").value]];
  const kept = rows.filter((it) => words.every((word) => cells(it).join(" ").toLowerCase().includes(word)));
  const { compare } = new Intl.Collator("en", { numeric: true });
  return kept.sort((a, b) => compare(order(a), order(b)));
}

/** @param {Row} item */
function drawRow({ node, target, depth, mark, detail, owners }) {
  const facts = [target ? "edge" : node.kind, !target && node.namespace, depth !== undefined && `depth ${depth}`, ...(owners ?? []), detail];
  return row(facts.filter(Boolean).join(" · "), mark && chip(mark, mark), link(node), target && "→ ", target && link(target));
}

function drawList() {
  const kept = chosen();
  const groups = [...Map.groupBy(kept.flatMap((item) => GROUPS[byId("group").value](item).map((key) => ({ key, item }))), (it) => it.key)];
  const drawGroup = (/** @type {typeof groups[0]} */ [key, members]) =>
    html("details", groups.length <= 2 ? { open: "" } : {}, html("summary", {}, key, html("small", {}, members.length.toLocaleString("en"))), ...some(members, (it) => drawRow(it.item)));
  show(byId("rows"), html("p", {}, `${kept.length.toLocaleString("en")} of ${count(rows.length, "row")}`), ...some(groups, drawGroup));
}

/** @param {Row[]} answer */
export function showList(answer) {
  rows = answer;
  drawList();
}

/** A spreadsheet would run a cell that starts like a formula. @param {string} text */
const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;

["filter", "order", "group"].forEach((id) => (byId(id).oninput = drawList));
byId("download").onclick = () => {
  const text = [HEADER, ...chosen().map(cells)].map((line) => `${line.map(quoted).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
  html("a", { href, download: "lineage.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};
