// Everything that was found in one recording, the verdict first.

import { h } from "../common/dom.js";
import { field, select } from "../common/parts.js";
import { envelopeCard } from "./envelope.js";
import { modesCard } from "./modes.js";
import { spectrumCard, waveformCard } from "./signal.js";
import { timelineCard } from "./timeline.js";
import { verdictCard } from "./verdict.js";

/** `inspectWindow` resolves to the same inspection with another window's modes. */
export function report(inspection, request, inspectWindow) {
  const { model } = request;
  const curves = h("div.stack");
  let channel = 0;

  async function showWindow(window) {
    inspection = await inspectWindow(window);
    draw();
    curves.querySelector("input[name=from]").focus({ preventScroll: true });
  }

  function draw() {
    const { channels, sample_rate_hz: rateHz } = inspection;
    const shown = channels[channel];
    const modes = inspection.modes?.[channel];
    curves.replaceChildren(
      h(
        "div.stack",
        h("div.columns", waveformCard(shown, inspection), shown.spectrum && spectrumCard(shown, modes)),
        rateHz && channels.length === 1 && envelopeCard(inspection),
        modes && modesCard(modes, shown.unit, inspection, model, showWindow),
        inspection.timeline && timelineCard(inspection, model),
      ),
    );
  }

  const onchange = ({ target }) => {
    channel = Number(target.value);
    draw();
  };
  const names = inspection.channels.map(({ name }, index) => [index, name]);
  draw();
  return h(
    "div.stack",
    verdictCard(inspection, request),
    names.length > 1 && h("div.inline", field("Channel shown", select({ onchange }, names))),
    curves,
  );
}
