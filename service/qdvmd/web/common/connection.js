// The banner that says the service is out of reach. Old readings must not pass for live ones.

import { clock } from "./format.js";
import { note } from "./parts.js";

const RETRY_MS = 2000;

const banner = document.getElementById("connection");
let lastReachedMs = Date.now();
let retrying = null;

export function markReached() {
  lastReachedMs = Date.now();
  clearInterval(retrying);
  retrying = null;
  banner.replaceChildren();
  document.body.classList.remove("disconnected");
}

export function markLost() {
  if (retrying) return;
  retrying = setInterval(retry, RETRY_MS);
  const text = `Disconnected. Nothing has been heard from the service since ${clock(lastReachedMs / 1000)}. Trying again…`;
  banner.replaceChildren(note("danger", text));
  document.body.classList.add("disconnected");
}

async function retry() {
  const response = await fetch("healthz", { signal: AbortSignal.timeout(RETRY_MS) }).catch(() => null);
  if (response?.ok) markReached();
}
