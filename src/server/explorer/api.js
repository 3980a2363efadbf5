// Questions to the server, and the names of nodes.

/** @typedef {{kind: string, namespace: string, name: string, column?: string}} Name */

/** A text that the server resolves to just this node. @param {Name} node */
export const idOf = ({ kind, namespace, name, column }) =>
  `${kind === "job" ? "job" : "dataset"}:${namespace}/${name}${column ? `#${column}` : ""}`;

/** @param {Name} node */
export const label = ({ name, column }) => (column ? `${name}#${column}` : name);

export class Refusal extends Error {
  /** @param {number} status @param {{error: string, candidates?: Name[]}} body */
  constructor(status, { error, candidates = [] }) {
    super(candidates.length ? error.split("\n")[0] : error);
    this.status = status;
    this.candidates = candidates;
  }
}

/**
 * @param {string} question
 * @param {Record<string, string | number | boolean>} parameters Empty ones are left out.
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function ask(question, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const token = sessionStorage.getItem("token");
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(`api/v1/${question}?${query}`, { headers, signal });
  if (response.ok) return response.json();
  throw new Refusal(response.status, await response.json().catch(() => ({ error: response.statusText })));
}
