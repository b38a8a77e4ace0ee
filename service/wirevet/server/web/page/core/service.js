// Asking the service.

import { queryOf } from "./address.js";

// Without the credentials that the page's own URL may hold, which fetch refuses.
export const BASE = new URL(".", location.origin + location.pathname);

/** `status` is 0 if the service itself said nothing: a proxy's error page does not count. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function ask(path, parameters = {}, { patience = 30_000, ...options } = {}) {
  const url = new URL(`${path}?${queryOf(parameters)}`, BASE);
  const headers = { "X-Requested-With": "fetch" };
  let response;
  let answer;
  try {
    response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(patience) });
    answer = await response.json();
  } catch {
    throw new Refusal("the service does not answer", 0);
  }
  if (response.ok) return answer;
  throw new Refusal(answer?.error ?? response.statusText, answer?.code ? response.status : 0);
}
