// What happens around a change that the user asks for: a question before it, and word of a failure after it.

import { h } from "./dom.js";
import { note } from "./parts.js";

const busy = new WeakSet();

/** A handler for a button or a form. It does `work` once at a time, and then `after`. */
export function act(work, after) {
  return async (event) => {
    const control = event.currentTarget;
    event.preventDefault();
    if (busy.has(control)) return;
    busy.add(control);
    try {
      await work(control);
    } catch (error) {
      await ask({ title: "That was not done", content: note("danger", error.message), cancel: "Close" });
    }
    busy.delete(control);
    after?.();
  };
}

/**
 * A dialog. `onConfirm` gets its form's entries, and what it throws is shown in the dialog, which stays open.
 * Resolves when it closes.
 */
export function ask({ title, content, confirm, onConfirm, cancel = "Cancel" }) {
  const problem = h("div", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy.has(dialog)) return;
    busy.add(dialog);
    try {
      await onConfirm(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      problem.replaceChildren(note("danger", error.message));
      problem.scrollIntoView({ block: "nearest" });
    }
    busy.delete(dialog);
  };
  const buttons = h(
    "div.row.end",
    h("button", { type: "button", onclick: () => dialog.close() }, cancel),
    confirm && h("button.primary", confirm),
  );
  const dialog = h("dialog", { "aria-label": title }, h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons));
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}
