// What stands in the graph's place, and the lines above it.

import { Refusal } from "./api.js";
import { byId, html, show } from "./dom.js";
import { count, idOf, label } from "./names.js";
import { centreOn, change, current, reset } from "./view.js";
import { button, field, form, note, row } from "./widgets.js";

/** @type {(title: string, ...children: import("./dom.js").Child[]) => void} */
const notice = (title, ...children) => show(byId("page"), html("div", { class: "card" }, html("h1", {}, title), ...children));

export function askForToken() {
  const token = Object.assign(field("token", "Token", "", ""), { type: "password", pattern: " *[!-~]+ *", required: true });
  const open = () => {
    sessionStorage.setItem("token", token.value.trim());
    token.value = "";
    change({});
  };
  notice(sessionStorage.getItem("token") ? "That token was refused" : "This server needs a token", form("Open", open, token));
  token.focus();
}

/** @param {Error} error */
export function showError(error) {
  const { status, candidates, field } = error instanceof Refusal ? error : { status: 500, candidates: [], field: "" };
  const choose = (/** @type {string} */ id) => (field === "to" ? change({ to: id }) : centreOn(id));
  const wayOut = status < 500 ? button("Reset the view", () => reset(field === "node" ? "" : current().node)) : button("Try again", () => change({}));
  notice(
    status < 500 ? "That cannot be shown" : "The server did not answer",
    html("p", { role: "alert" }, error.message),
    ...candidates.map((it) => row(`${it.kind} · ${it.namespace}`, button(label(it), () => choose(idOf(it)), "link"))),
    html("p", {}, wayOut, " ", button("Go back", () => history.back()), " ", html("a", { href: "./" }, "Start page")),
  );
}

/** @type {(scene: import("./scene.js").Scene, drawn: number) => void} */
export function showSummary({ lines, notes, nodes }, drawn) {
  const { compare, to } = current();
  const words = lines.map(({ text, mark }) => html(mark ? "b" : "span", { class: mark ?? "" }, text));
  const buttons = [
    drawn < nodes.size && button(`${drawn} of ${count(nodes.size, "node")} drawn: see the list`, () => change({ tab: "list" }), "link"),
    to && button("Clear the path", () => change({ to: "" }), "link"),
    compare && button("Clear the comparison", () => change({ compare: "" }), "link"),
  ];
  show(byId("summary"), html("p", {}, ...words, ...buttons), ...[...notes].map(note));
}
