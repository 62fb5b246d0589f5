// A model: what it takes, what it was trained on, and what runs it.

import { h } from "../common/dom.js";
import { count, faultName, number, percent, quantity, words } from "../common/format.js";
import { facts, hint, table, withCode } from "../common/parts.js";

export function modelCard(model, isDefault) {
  const { training, channels } = model;
  const scores = Object.entries(training.scores).map(([test, { errors, total, macro_f1: f1 }]) => [
    words(test),
    total ? percent(1 - errors / total) : null,
    `${number(errors)} of ${number(total)}`,
    f1.toFixed(3),
  ]);
  const classes = model.classes.map((name) => h("li.tag", faultName(name)));
  const input =
    model.kind === "waveform"
      ? `${count(channels.length, "channel")}, ${number(model.window_samples)} samples at ${quantity(model.sample_rate_hz, "Hz", 6)}`
      : `One row of ${count(channels.length, "reading")}`;
  return h(
    "section.card.stack",
    { "data-key": model.name, "aria-label": `Model ${model.name}` },
    h("div", h("h3", model.name, isDefault && h("span.tag", "Default")), hint(withCode(model.description))),
    facts({
      "Back end": model.backend,
      Precision: model.precision,
      Parameters: number(training.parameters),
      Window: input,
      "Lowest rate": model.lowest_rate_hz && quantity(model.lowest_rate_hz, "Hz"),
      Modes: model.k && `K ${model.k}, α ${number(model.alpha)}`,
    }),
    h("div.prose", facts({ "Trained on": training.trained_on, Classes: h("ul.row", classes) })),
    h(
      "details",
      h("summary", "Scores and split"),
      h(
        "div.stack.prose",
        scores.length > 0 && table(["Test", "Right", "Errors", "Macro F1"], scores),
        facts({ Split: training.split, Channels: channels.join(", "), Hash: h("code", model.hash) }),
      ),
    ),
  );
}
