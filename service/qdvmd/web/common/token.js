// The bearer token. It is asked for when the service wants one, and kept until the tab is closed.

import { h } from "./dom.js";
import { field, hint, note } from "./parts.js";

const KEY = "qdvmd-token";

let asking = null;

export function tokenHeader() {
  const token = sessionStorage.getItem(KEY);
  // A header holds bytes, and the service compares those of UTF-8.
  return token ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` } : {};
}

/** All the calls that were refused wait for one answer. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, input.value.trim());
      asking = null;
      dialog.remove();
      resolve();
    };
    const form = h(
      "form.stack",
      { onsubmit },
      h("h2", "This service needs its token"),
      hint("It is the one that the service was started with. This tab keeps it until it is closed."),
      sessionStorage.getItem(KEY) && h("div", { role: "alert" }, note("danger", "That token was not accepted.")),
      field("Token", input),
      h("button.primary", "Continue"),
    );
    const dialog = h("dialog", { "aria-label": "Token" }, form);
    dialog.addEventListener("close", () => dialog.showModal()); // nothing behind it works without the token
    document.body.appendChild(dialog).showModal();
  });
  return asking;
}
