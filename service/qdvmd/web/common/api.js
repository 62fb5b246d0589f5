// Every call to the service: its token, its refusals, and whether it can be reached.

import { markLost, markReached } from "./connection.js";
import { sentence } from "./format.js";
import { askForToken, tokenHeader } from "./token.js";

// A cable that is pulled gives no error, only silence.
const READ_TIMEOUT_MS = 8000;
const GATEWAY_FAILURES = [502, 504];

/** A problem that the service named. `problem.field` is the part of the request at fault. */
export class Refusal extends Error {
  constructor(problem) {
    super(sentence(problem.detail));
    this.problem = problem;
  }

  /** The message without the field's name before it. */
  get reason() {
    return this.problem.detail.replace(`${this.problem.field}: `, "");
  }
}

export class Disconnected extends Error {
  constructor() {
    super("The service cannot be reached. Check that it is running, and the network.");
  }
}

/** `path` is relative, so that the page also works under a proxy's prefix. */
export async function call(path, { timeoutMs, headers, ...options } = {}) {
  for (;;) {
    const sent = tokenHeader();
    let response, body;
    try {
      const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : options.signal;
      response = await fetch(path, { ...options, signal, headers: { ...headers, ...sent }, cache: "no-store" });
      body = await response.blob();
    } catch {
      // With no body, it is told below.
    }
    options.signal?.throwIfAborted();
    if (!body || GATEWAY_FAILURES.includes(response.status)) {
      markLost();
      throw new Disconnected();
    }
    markReached();
    if (response.ok) return body;
    if (response.status !== 401) throw new Refusal(await problemIn(response, body));
    if (sent.Authorization === tokenHeader().Authorization) await askForToken();
  }
}

export async function callForJson(path, options) {
  const body = await call(path, options);
  return body.size ? JSON.parse(await body.text()) : null;
}

export const read = (path, signal) => callForJson(path, { signal, timeoutMs: READ_TIMEOUT_MS });

export function send(method, path, json) {
  const body = json && JSON.stringify(json);
  return callForJson(path, { method, body, headers: { "Content-Type": "application/json" } });
}

async function problemIn(response, body) {
  if (body.type.startsWith("application/problem+json")) return JSON.parse(await body.text());
  return { status: response.status, detail: `The answer was HTTP ${response.status} ${response.statusText}` };
}
