// Questions to the server.

/** @import {Name} from "./names.js" */
/** @typedef {Record<string, string | number | boolean | undefined>} Parameters Empty ones are left out. */

/** What the page calls the server's parameters. @type {Record<string, string>} */
const FIELDS = { at: "Time", during: "During", flow: "Flow", from: "Compare with", to: "Time", depth: "Depth", between: "When it was bad" };

/** @type {(text: string) => string} */
export const inPageWords = (text) => text.replace(/`(\w+)`/g, (whole, name) => (Object.hasOwn(FIELDS, name) ? `“${FIELDS[name]}”` : whole));

export class Refusal extends Error {
  /** @param {number} status @param {{error: string, candidates?: Name[]}} body */
  constructor(status, { error, candidates = [] }) {
    super(inPageWords(candidates.length ? error.split("\n")[0] : error));
    this.status = status;
    this.candidates = candidates;
  }
}

/** @type {(question: string, parameters: Parameters, signal?: AbortSignal, headers?: Record<string, string>) => Promise<any>} */
export async function ask(question, parameters, signal, headers = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`api/v1/${question}?${query}`, { headers, signal });
  if (response.ok) return response.json();
  throw new Refusal(response.status, await response.json().catch(() => ({ error: `the server answered ${response.status}` })));
}

/** The answer as the command line prints it. @type {(question: string, parameters: Parameters, signal: AbortSignal) => Promise<string>} */
export async function askForText(question, parameters, signal) {
  const { output, messages } = await ask(question, parameters, signal, { "lineagedb-printing": '{"format":"text"}' });
  return [output, ...messages].join("\n");
}
