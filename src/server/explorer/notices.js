// What stands in the graph's place, and the line above it.

import { Refusal, ask, idOf, label } from "./api.js";
import { byId, count, html, minute, show } from "./dom.js";
import { link } from "./panel.js";
import { centreOn, change } from "./view.js";

/** @import {Name} from "./api.js" */

/** @type {(title: string, ...children: import("./dom.js").Child[]) => void} */
function notice(title, ...children) {
  [byId("scene"), byId("summary")].forEach((it) => show(it));
  show(byId("notice"), html("h1", {}, title), ...children);
  byId("notice").hidden = false;
}

/** @type {(node: Name, detail: string) => HTMLElement} */
const choice = (node, detail) =>
  html("button", { class: "choice", onclick: () => centreOn(idOf(node)) }, label(node), html("small", {}, detail));

/** @param {AbortSignal} signal */
export async function showHome(signal) {
  const [{ commits }, top] = await Promise.all([ask("log", { limit: 1 }, signal), ask("top", { limit: 8 }, signal)]);
  if (!commits.length) {
    return notice("No lineage yet", html("p", {}, "Point a job at this server:"), html("pre", {}, `OPENLINEAGE_URL=${location.origin}`));
  }
  const choices = top.nodes.map((/** @type {any} */ it) => choice(it, `${count(it.downstream, "dataset")} downstream`));
  notice("Where to start", html("p", {}, choices.length ? "Search above, or open one of the datasets that feed the most." : "Search above."), ...choices);
}

/** @param {Error} error */
export function showError(error) {
  const retry = html("button", { onclick: () => change({}) }, "Try again");
  if (!(error instanceof Refusal)) return notice("The server did not answer", html("p", {}, error.message), retry);
  if (error.status !== 401) {
    const near = error.candidates.map((it) => choice(it, `${it.kind} · ${it.namespace}`));
    const reset = html("button", { onclick: () => change({ at: "", compare: "", tainted: "", between: "", selected: "", depth: "3" }) }, "Reset the view");
    return notice("That cannot be shown", html("p", { role: "alert" }, error.message), ...near, !near.length && (error.status < 500 ? reset : retry));
  }
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    sessionStorage.setItem("token", byId("token").value.trim());
    change({});
  };
  const input = html("input", { id: "token", type: "password", pattern: " *[!-~]+ *", required: "", "aria-label": "Token" });
  const title = sessionStorage.getItem("token") ? "That token was refused" : "This server needs a token";
  notice(title, html("form", { onsubmit }, input, html("button", {}, "Open")));
}

/** @param {Awaited<ReturnType<typeof import("./lineage.js").load>>} loaded */
export function showSummary({ lineage: { nodes, edges, cuts, unknown, at }, taint, since }) {
  /** @type {(items: Iterable<any>, mark: string, noun: string, words?: string) => HTMLElement} */
  const tally = (items, mark, noun, words = mark) =>
    html("b", { class: mark }, `${count([...items].filter((it) => (it.mark ?? it.status) === mark).length, noun)} ${words}`);
  const clear = (/** @type {object} */ fields) => html("button", { class: "link", onclick: () => change(fields) }, "Clear");
  const rerun = taint?.rerun?.flat() ?? [];
  byId("notice").hidden = true;
  show(
    byId("summary"),
    since
      ? html("p", {}, `${minute(since)} to ${minute(at)} UTC`, ...["gained", "lost"].map((it) => tally(edges.values(), it, "edge")), clear({ compare: "" }))
      : html("p", {}, `${edges.size ? count(nodes.size, "node") : "No lineage"} at ${minute(at)} UTC`),
    taint instanceof Error && html("p", { role: "alert" }, html("b", { class: "bad" }, `No taint is shown: ${taint.message}`), clear({ tainted: "", between: "" })),
    taint?.nodes && html("p", {}, `Taint from ${taint.start.name}`, tally(taint.nodes, "bad", "dataset"), tally(taint.nodes, "maybe", "dataset"), clear({ tainted: "", between: "" })),
    rerun.length > 0 && html("p", {}, "Run again, in order:", ...rerun.slice(0, 8).map(link), rerun.length > 8 && `and ${rerun.length - 8} more`),
    unknown.length > 0 && html("p", {}, `${count(unknown.length, "node")} nearby report no column lineage, and may be affected.`),
    cuts.length > 0 && html("p", {}, cuts.every((it) => it === "depth") ? "There is more beyond this depth." : "Only the nearest part was fetched."),
  );
}
