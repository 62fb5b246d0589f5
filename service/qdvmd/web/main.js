// Shows the view that the address names, as in `#/machines/pump-1`.

import { diagnoseView } from "./diagnose/view.js";
import { machinesView } from "./machines/view.js";
import { serviceView } from "./service/view.js";

// A view is called with a signal that aborts when it is left, and with the rest of the address.
const VIEWS = new Map([
  ["diagnose", diagnoseView],
  ["machines", machinesView],
  ["service", serviceView],
]);

const main = document.querySelector("main");
let leaving = new AbortController();

function show() {
  const [, given, ...rest] = location.hash.split("/");
  const name = VIEWS.has(given) ? given : "diagnose";
  leaving.abort();
  leaving = new AbortController();
  main.replaceChildren(VIEWS.get(name)(leaving.signal, ...rest));
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · qdvmd`;
  }
}

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
