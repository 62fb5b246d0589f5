// Content that follows the service.

import { Disconnected, Refusal } from "./api.js";
import { update } from "./dom.js";
import { failure, loading } from "./parts.js";

const EVERY_MS = 2000;

/**
 * Keeps `element` filled with what `load` resolves to, until `signal` aborts.
 * Returns a function that loads it again at once.
 */
export function keepLive(element, signal, what, load) {
  let timer;
  let latest = 0;
  let loaded = false;

  async function refresh() {
    clearTimeout(timer);
    if (signal.aborted || (document.hidden && loaded)) return;
    const turn = ++latest;
    let content;
    try {
      content = await load();
      loaded = true;
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Disconnected || error instanceof Refusal)) reportError(error);
      // While disconnected, the last content stays, dimmed, under the banner.
      if (!(error instanceof Disconnected && loaded)) content = failure(`Could not load ${what}`, error);
    }
    if (turn !== latest) return;
    if (content) update(element, content);
    timer = setTimeout(refresh, EVERY_MS);
  }

  element.classList.add("live");
  update(element, loading(`Loading ${what}`));
  document.addEventListener("visibilitychange", refresh, { signal });
  refresh();
  return refresh;
}
