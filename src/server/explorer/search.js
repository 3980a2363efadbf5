// The search box.

import { ask } from "./api.js";
import { byId, html, show } from "./dom.js";
import { dotted, idOf, nameOf } from "./names.js";
import { centreOn } from "./view.js";

/** @import {Name} from "./names.js" */
/** @typedef {{id: string, title: string, facts: string}} Match */

const MOST = 40;
/** Columns take longer to find, so they are sought once typing pauses for this long. */
const PAUSE = 250;
const input = byId("search");
const list = byId("matches");
/** @type {Match[]} */
let matches = [];
let active = 0;
let remark = "";
let pending = new AbortController();
/** Settles once there is a first match, or it is sure that there is none. */
let settled = Promise.resolve();

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  list.hidden = !isOpen;
  input.setAttribute("aria-expanded", String(isOpen));
}

/** @param {number} at */
function choose(at) {
  if (!matches[at]) return;
  centreOn(matches[at].id);
  pending.abort();
  input.value = "";
  matches = [];
  setOpen(false);
  input.blur();
}

function drawMatches() {
  const rows = matches.map(({ title, facts }, at) => {
    const attributes = { id: `match-${at}`, role: "option", "aria-selected": at === active, onclick: () => choose(at) };
    return html("li", attributes, title, html("small", {}, facts));
  });
  show(list, ...rows, remark && html("li", {}, html("small", {}, remark)));
  input.setAttribute("aria-activedescendant", `match-${active}`);
  setOpen(input.value.trim() !== "" && document.activeElement === input);
  rows[active]?.scrollIntoView({ block: "nearest" });
}

/** Adds some matches. @type {(text: string, columns: boolean, signal: AbortSignal) => Promise<void>} */
async function find(text, columns, signal) {
  const { nodes, gone = [], cut } = await ask("search", { text, columns, limit: MOST }, signal);
  signal.throwIfAborted();
  const goneIds = gone.map(idOf);
  for (const node of /** @type {Name[]} */ (nodes)) {
    matches.push({ id: idOf(node), title: nameOf(node), facts: dotted(node.kind, node.namespace, goneIds.includes(idOf(node)) && "gone") });
  }
  if (cut) remark = "There are more: add a word.";
}

/** A partition is no node, so only its own path finds it. @type {(text: string, signal: AbortSignal) => Promise<void>} */
async function findPartition(text, signal) {
  const about = await ask("show", { name: text }, signal).catch(() => ({}));
  signal.throwIfAborted();
  if (about.partition) matches.push({ id: text, title: `${about.name} [${about.partition}]`, facts: dotted("partition", about.namespace) });
}

/** @type {(text: string, signal: AbortSignal, foundFirst: () => void) => Promise<void>} */
async function findAll(text, signal, foundFirst) {
  if (text.includes("=")) await findPartition(text, signal);
  await find(text, false, signal);
  if (matches.length) {
    foundFirst();
    drawMatches();
  }
  if (remark) return;
  await new Promise((resolve) => setTimeout(resolve, PAUSE));
  await find(text, true, signal);
  if (!matches.length) remark = "No name holds that.";
}

function search() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const text = input.value.trim();
  matches = [];
  active = 0;
  remark = "";
  if (!text) return drawMatches();
  settled = new Promise((settle) => {
    const fail = (/** @type {Error} */ error) => signal.aborted || (remark = error.message);
    findAll(text, signal, settle).catch(fail).then(() => {
      if (!signal.aborted) drawMatches();
      settle();
    });
  });
}

/** @param {string} text */
export function searchFor(text) {
  input.value = text;
  input.focus();
  search();
}

// The box keeps the focus, and so the list stays open, until the click.
list.addEventListener("mousedown", (event) => event.preventDefault());
input.addEventListener("input", search);
input.addEventListener("blur", () => setOpen(false));
input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Enter") settled.then(() => choose(active));
  if (step && matches.length) {
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    drawMatches();
  }
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    input.focus();
  }
});
