// What stands in the graph's place, and the lines above it.

import { Refusal } from "./api.js";
import { byId, html, show } from "./dom.js";
import { count, idOf, label } from "./names.js";
import { centreOn, change, current, reset } from "./view.js";
import { button, note, row } from "./widgets.js";

/** @type {(title: string, ...children: import("./dom.js").Child[]) => void} */
const notice = (title, ...children) => show(byId("page"), html("div", { class: "card" }, html("h1", {}, title), ...children));

function askForToken() {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    sessionStorage.setItem("token", byId("token").value.trim());
    change({});
  };
  const input = html("input", { id: "token", type: "password", pattern: " *[!-~]+ *", required: "", "aria-label": "Token" });
  notice(sessionStorage.getItem("token") ? "That token was refused" : "This server needs a token", html("form", { onsubmit }, input, html("button", {}, "Open")));
}

/** @param {Error} error */
export function showError(error) {
  const [status, candidates] = error instanceof Refusal ? [error.status, error.candidates] : [500, []];
  if (status === 401) return askForToken();
  const isOfGoal = current().to && error.message.includes(JSON.stringify(current().to));
  const choose = (/** @type {string} */ id) => (isOfGoal ? change({ to: id }) : centreOn(id));
  notice(
    status < 500 ? "That cannot be shown" : "The server did not answer",
    html("p", { role: "alert" }, error.message),
    ...candidates.map((it) => row(`${it.kind} · ${it.namespace}`, button(label(it), () => choose(idOf(it)), "link"))),
    html("p", {}, status < 500 ? button("Reset the view", reset) : button("Try again", () => change({})), " ", button("Go back", () => history.back()), " ", html("a", { href: "./" }, "Start page")),
  );
}

/** @type {(scene: import("./scene.js").Scene, drawn: number) => void} */
export function showSummary({ lines, notes, nodes, taint }, drawn) {
  const { compare, to, node } = current();
  show(
    byId("summary"),
    html(
      "p",
      {},
      ...lines.map(({ text, mark }) => html(mark ? "b" : "span", { class: mark ?? "" }, text)),
      taint instanceof Error && html("b", { class: "bad" }, "No taint is shown"),
      drawn < nodes.size && button(`${drawn} of ${count(nodes.size, "node")} drawn: see the list`, () => change({ tab: "list" }), "link"),
      to && button("The other way", () => centreOn(to, { to: node }), "link"),
      (to || compare) && button("Clear", () => change(to ? { to: "" } : { compare: "" }), "link"),
    ),
    ...[...notes].map(note),
  );
}
