// Why a node may be wrong or late: the suspects, each beside its job's past.

import { html } from "./dom.js";
import { clock, count, dotted, label } from "./names.js";
import { plot } from "./plot.js";
import { change, openIncident } from "./view.js";
import { button, chip, field, form, link, longText, notShown, note, notes, row, section, some } from "./widgets.js";

/** @import {Child} from "./dom.js" */

/** @type {Record<string, string>} */
const VERDICTS = { quiet: "Nothing upstream is unusual.", undecided: "There is no suspect, but too little history to be sure." };

/** @type {(suspect: any, at: number) => Child} */
function drawSuspect({ code, node, text, time, owners, caused_by, turns = [] }, at) {
  const isCause = caused_by === null;
  const facts = dotted(!isCause && `follows from ${caused_by + 1}`, `from ${clock(time)}`, owners.length && `owned by ${owners.join(", ")}`);
  const plots = [plot(turns, "rows"), plot(turns, "seconds")];
  return html("article", {}, row("", chip(`${at + 1}. ${code}`, isCause ? "suspect" : "symptom"), link(node)), longText(text), html("small", {}, facts), ...plots);
}

/** @type {(scene: import("./scene.js").Scene, view: import("./view.js").View) => Child[]} */
export function suspects({ why, about }, view) {
  const since = field("since", "Last known to be right", view.since, "Last right at, such as 3 days ago");
  const lookBack = form("Look back", () => change({ since: since.value.trim() }), since);
  const close = button("Close", () => change({ why: "", since: "", tab: "" }));
  if (why instanceof Error) return [notShown(why), lookBack, close];
  const { next, written, stale } = why;
  const onward = next && button("See what else it reached", () => openIncident({ tainted: next.name, run: next.run, between: next.between }));
  const freshness = written ? `${label(why.start)} was last written at ${clock(written)}, ${stale ? "and is older than its sources" : "and no source has been written since"}.` : "";
  const blind = why.without_rows ? `, of which ${why.without_rows} report no rows` : "";
  return [
    html("h2", {}, VERDICTS[why.verdict] ?? count(why.total, "suspect")),
    html("p", {}, freshness),
    about.partition && note(`This is of the table's last run. For [${about.partition}], set Time to just after that was written.`),
    html("p", {}, onward, " ", close),
    ...why.suspects.map(drawSuspect),
    why.total > why.suspects.length && html("p", {}, `These are the likeliest ${why.suspects.length}.`),
    section("Sources with newer data", some(why.newer, (/** @type {any} */ it) => row(`written ${clock(it.written)}`, link(it)), 10)),
    section("Looked at", [html("p", {}, `${count(why.compared, "job")} with a past to compare${blind}.`), ...notes(why), lookBack]),
  ];
}
