// The questions that a view needs, whose answers make its scene.

import { Refusal, ask, fromTheStart, inPageWords } from "./api.js";
import { markChanges, markIncident, markSuspects, suspectsBeyond } from "./marks.js";
import { byTime, capital, clock, idOf, span, tableOf } from "./names.js";
import { drawDoubtedJobs, drawDoubts, drawEndJobs, drawReach, listDoubts, listReach, showPath } from "./reach.js";
import { Scene } from "./scene.js";
import { directions } from "./view.js";

/** @import {Parameters} from "./api.js" */
/** @import {View} from "./view.js" */

/** The most nodes that are fetched each way. */
const FETCHED = 20_000;

/** The parameters of `taint`. @type {(view: View, at: string) => Parameters} */
export const incidentOf = ({ tainted, between, partition, run }, at) => ({ name: tainted, between, partition, run, at, owners: true });

/** Says which field of the view a name came from, if it is refused. @type {(field: string) => (error: Error) => never} */
const blame = (field) => (error) => {
  if (error instanceof Refusal && error.isOfName) error.field = field;
  throw error;
};

/** For an answer without which the rest can still be shown. @param {Error} error */
const keep = (error) => error;

class Loader {
  /** The time of the traversals, as parameters. @type {Parameters} */
  time = {};
  /** The two instants of a comparison, in order. @type {string[]} */
  compared = [];

  /** @param {View} view @param {AbortSignal} signal */
  constructor(view, signal) {
    this.view = view;
    this.signal = signal;
  }

  /** @type {(question: string, parameters: Parameters) => Promise<any>} */
  ask(question, parameters) {
    return ask(question, parameters, this.signal);
  }

  /** @param {string} at */
  show(at) {
    return this.ask("show", { name: this.view.node, at }).catch(blame("node"));
  }

  async atInstant() {
    const { at, compare } = this.view;
    const about = await this.show(at);
    const other = compare && (await this.show(compare).catch((error) => {
      error.message = error.message.replace(inPageWords("`at`"), inPageWords("`compare`"));
      throw error;
    }));
    if (other) this.compared = [about.at, other.at].sort(byTime);
    this.time = { at: this.compared[1] ?? about.at };
    const scene = new Scene(about, "");
    const instant = at ? `At ${clock(about.at)}` : `Now, ${clock(about.at).slice(0, 19)}`;
    scene.lines.push({ text: `${other ? this.compared.map(clock).join(" to ") : instant} UTC` });
    return scene;
  }

  /** The node is described as it was when the window ended. */
  async inWindow() {
    const { when, at } = this.view;
    const now = await this.show("");
    const typed = at || "..";
    const resolve = (/** @type {string} */ window) => this.ask("edges", { name: idOf(tableOf(now)), [when]: window, limit: 1 });
    const answer = await (typed.startsWith("..") ? fromTheStart((start) => resolve(start + typed), this.signal) : resolve(typed));
    const { from, to } = answer[when];
    const isOver = to && byTime(to, now.at) < 0;
    const about = isOver ? await this.show(new Date(Date.parse(to) - 1).toISOString()) : now;
    const window = `${from ?? ""}..${to ?? ""}`;
    this.time = { [when]: window };
    const scene = new Scene(about, window);
    scene.lines.push({ text: `${capital(when)}, ${span({ from, to })}` });
    return scene;
  }

  /** @type {(way: string, name: string, more?: Parameters) => Promise<any>} */
  reach(way, name, more) {
    return this.ask(way, { name, ...this.time, depth: this.view.depth, edges: true, owners: true, limit: FETCHED, ...more });
  }

  /** The answers for one direction. @param {Scene} scene @param {string} way */
  async side(scene, way) {
    const { about, start } = scene;
    const [from, to] = this.compared;
    // The edges of a diff go through jobs.
    const hasJobs = Boolean(this.view.jobs || about.kind === "job" || (from && !about.column));
    const unlessNoLineage = (/** @type {any} */ error) => {
      if (!about.column || error.status !== 404) throw error;
      scene.notes.add(`The times are not compared, as ${error.message}.`);
    };
    const [tables, withJobs, columns, direct, diff] = await Promise.all([
      this.reach(way, start, { kind: hasJobs ? "" : "dataset" }),
      hasJobs ? undefined : this.reach(way, start),
      about.column && this.reach(way, idOf(about)),
      about.column && this.reach(way, idOf(about), { direct: true }),
      from && this.ask("diff", { name: idOf(about), from, to, [way]: true }).catch(unlessNoLineage),
    ]);
    // At the limit, a job may only seem to end the answer.
    return { hasJobs, tables, withJobs: withJobs?.cut === "limit" ? undefined : withJobs, columns, direct, diff };
  }

  /** @param {Scene} scene */
  async lineage(scene) {
    const sides = await Promise.all(directions(this.view).map((way) => this.side(scene, way)));
    for (const { hasJobs, tables, withJobs, columns, direct, diff } of sides) {
      drawReach(scene, tables);
      if (withJobs) drawEndJobs(scene, withJobs);
      if (columns) {
        drawReach(scene, columns, "indirect");
        drawReach(scene, direct, "lit");
      }
      const others = columns ? { direct } : { withJobs };
      drawDoubts(scene, columns || tables, hasJobs);
      if (others.withJobs) drawDoubtedJobs(scene, others.withJobs);
      if (diff) markChanges(scene, diff);
      else listReach(scene, columns || tables, others);
      listDoubts(scene, columns || tables, others.withJobs);
    }
  }

  /** Whichever way data goes between the two. @param {Scene} scene @param {Parameters} time */
  async path(scene, time) {
    const ends = [idOf(scene.about), this.view.to];
    const forth = await this.ask("path", { from: ends[0], to: ends[1], ...time }).catch(blame("to"));
    if (forth.found) return forth;
    const back = await this.ask("path", { from: ends[1], to: ends[0], ...time });
    return back.found ? back : { ...forth, notes: [...forth.notes, ...back.notes] };
  }

  /** @param {Scene} scene */
  async paths(scene) {
    if (!this.compared.length) return showPath(scene, await this.path(scene, this.time), "lit", "");
    const paths = await Promise.all(this.compared.map((at) => this.path(scene, { at })));
    for (const [at, mark] of ["earlier", "lit"].entries()) showPath(scene, paths[at], mark, `At ${clock(this.compared[at])}`);
  }

  /** @param {Scene} scene @param {any} why */
  async suspects(scene, why) {
    const toStart = (/** @type {string} */ from) => this.ask("path", { from, to: scene.start, at: why.at }).catch(() => ({ nodes: [] }));
    const paths = await Promise.all(suspectsBeyond(scene, why).map(toStart));
    const isDrawn = (/** @type {any} */ node, /** @type {number} */ at) => this.view.jobs || at === 0 || node.kind !== "job" || scene.has(node);
    markSuspects(scene, why, paths.map((it) => it.nodes.filter(isDrawn)));
  }
}

/** @type {(view: View, signal: AbortSignal) => Promise<Scene>} */
export async function load(view, signal) {
  const loader = new Loader(view, signal);
  const scene = await (view.when === "at" ? loader.atInstant() : loader.inWindow());
  const { at } = scene.about;
  const [taint, why] = await Promise.all([
    view.tainted && loader.ask("taint", incidentOf(view, at)).catch(keep),
    view.why && loader.ask("why", { name: scene.start, at: loader.time.at ?? at, since: view.since, turns: true }).catch(keep),
    view.to ? loader.paths(scene) : loader.lineage(scene),
  ]);
  if (why) await loader.suspects(scene, why);
  if (taint) markIncident(scene, taint);
  signal.throwIfAborted();
  return scene;
}
