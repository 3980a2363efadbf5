// The search box.

import { ask, idOf } from "./api.js";
import { byId, html, show } from "./dom.js";
import { centreOn } from "./view.js";

const [input, list] = [byId("search"), byId("matches")];
/** @type {import("./api.js").Name[]} */
let matches = [];
let [active, pending, settled] = [0, new AbortController(), Promise.resolve()];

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

function drawMatches(ifNone = "No name holds that.") {
  const rows = matches.map(({ kind, name, namespace }, at) => {
    const attributes = { id: `match-${at}`, role: "option", "aria-selected": at === active, onpointerdown: () => choose(at) };
    return html("li", attributes, name, html("small", {}, `${kind} · ${namespace}`));
  });
  show(list, ...rows, !rows.length && html("li", {}, ifNone));
  input.setAttribute("aria-activedescendant", `match-${active}`);
  setOpen(input.value.trim() !== "");
}

async function search() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  [matches, active] = [[], 0];
  try {
    if (input.value.trim()) matches = (await ask("search", { text: input.value, limit: 12 }, signal)).nodes;
    drawMatches();
  } catch (error) {
    if (!signal.aborted) drawMatches(/** @type {Error} */ (error).message);
  }
}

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
