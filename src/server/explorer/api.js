// Questions to the server.

import { exactly, learnName } from "./names.js";

/** @import {Name} from "./names.js" */
/** @typedef {Record<string, string | number | boolean | undefined>} Parameters Empty ones are left out. */

/** What the page calls the server's parameters. */
const FIELDS = new Map([
  ["at", "Time"],
  ["during", "During"],
  ["flow", "Flow"],
  ["compare", "Compare with"],
  ["depth", "Depth"],
  ["between", "When it was bad"],
  ["run", "If it was bad…"],
  ["partition", "Partition"],
  ["since", "Last known to be right"],
  ["upstream", "Upstream"],
  ["downstream", "Downstream"],
]);

/** For the server's own sentences, in which what a user wrote is in double quotes. @type {(text: string) => string} */
export const inPageWords = (text) =>
  text.replace(/"(?:[^"\\]|\\.)*"|`(\w+)`/g, (whole, name) => (FIELDS.has(name) ? `“${FIELDS.get(name)}”` : whole));

/** An id in a facet may have more digits than a number holds. @type {(key: string, value: any, context?: {source?: string}) => any} */
function revive(_, value, { source = "" } = {}) {
  const isRounded = typeof value === "number" && /^-?\d+$/.test(source) && !Number.isSafeInteger(value);
  return isRounded ? /** @type {any} */ (JSON).rawJSON(source) : learnName(value);
}

export class Refusal extends Error {
  /** The field of the view that the refused name came from, if it is about a name. */
  field = "";

  /** @param {number} status @param {{error: string, candidates?: Name[]}} body */
  constructor(status, { error, candidates = [] }) {
    super(inPageWords(candidates.length ? error.split("\n")[0] : error));
    this.status = status;
    this.candidates = candidates;
  }

  get isOfName() {
    return this.status === 404 || this.candidates.length > 0;
  }
}

/** @type {(question: string, parameters: Parameters, signal?: AbortSignal, headers?: Record<string, string>) => Promise<any>} */
export async function ask(question, parameters, signal, headers = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, exactly(String(value))]));
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`api/v1/${question}?${query}`, { headers, signal });
  if (response.ok) return JSON.parse(await response.text(), revive);
  if (response.status === 401 && token === sessionStorage.getItem("token")) dispatchEvent(new Event("unauthorized"));
  const body = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
  throw new Refusal(response.status, body);
}

/** The answer as the command line prints it. @type {(question: string, parameters: Parameters, signal: AbortSignal) => Promise<string>} */
export async function askForText(question, parameters, signal) {
  const { output, messages } = await ask(question, parameters, signal, { "lineagedb-printing": '{"format":"text"}' });
  return [output, ...messages].join("\n");
}

/**
 * Asks about all of history: from no time at all, or from the earliest that the store remembers.
 * @type {<T>(question: (start: string) => Promise<T>, signal: AbortSignal) => Promise<T>}
 */
export async function fromTheStart(question, signal) {
  try {
    return await question("");
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 410)) throw error;
    return question((await ask("stats", {}, signal)).forgotten_before);
  }
}
