// The search box.

import { ask } from "./api.js";
import { byId, html, show } from "./dom.js";
import { idOf } from "./names.js";
import { centreOn } from "./view.js";

const [input, list] = [byId("search"), byId("matches")];
/** @type {(import("./names.js").Name & {isGone: boolean})[]} */
let matches = [];
let [active, remark, pending, settled] = [0, "", new AbortController(), Promise.resolve()];

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  list.hidden = !isOpen;
  input.setAttribute("aria-expanded", String(isOpen));
}

/** @param {number} at */
function choose(at) {
  if (!matches[at]) return;
  centreOn(idOf(matches[at]));
  [input.value, matches] = ["", []];
  byId("graph").focus();
}

function drawMatches() {
  const rows = matches.map(({ kind, name, namespace, isGone }, at) => {
    const attributes = { id: `match-${at}`, role: "option", "aria-selected": at === active, onclick: () => choose(at) };
    return html("li", attributes, name, html("small", {}, `${kind} · ${namespace}${isGone ? " · gone" : ""}`));
  });
  show(list, ...rows, remark && html("li", {}, html("small", {}, remark)));
  input.setAttribute("aria-activedescendant", `match-${active}`);
  setOpen(input.value.trim() !== "");
  rows[active]?.scrollIntoView({ block: "nearest" });
}

async function search() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  [matches, active] = [[], 0];
  try {
    const { nodes = [], gone = [], cut } = input.value.trim() ? await ask("search", { text: input.value, limit: 40 }, signal) : {};
    matches = nodes.map((/** @type {any} */ it) => ({ ...it, isGone: gone.map(idOf).includes(idOf(it)) }));
    remark = cut ? "There are more: add a word." : nodes.length ? "" : "No name holds that.";
  } catch (error) {
    remark = /** @type {Error} */ (error).message;
  }
  if (!signal.aborted) drawMatches();
}

/** @param {string} text */
export function searchFor(text) {
  input.value = text;
  input.focus();
  settled = search();
}

// The box keeps the focus, and so the list stays open, until the click.
list.addEventListener("mousedown", (event) => event.preventDefault());
input.addEventListener("input", () => (settled = search()));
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
