// The envelope spectrum, with the lines that each damaged part would leave in it.

import { h } from "../common/dom.js";
import { evidenceTable } from "../common/evidence.js";
import { number, percent, quantity, words } from "../common/format.js";
import { ROW_PX, uprights } from "../common/marks.js";
import { card, hint } from "../common/parts.js";
import { plot, steps } from "../common/plot.js";

const TITLE = "Envelope spectrum";
const HARMONICS = 8;
const HARMONICS_IN_VIEW = 4.5;

export function envelopeCard({ verdict, envelope_spectrum: spectrum }) {
  const envelope = verdict?.envelope;
  if (!envelope) return card(TITLE, hint("Give the speed and the bearing to see whether its impacts repeat."));
  if (!spectrum) return card(TITLE, hint(envelope.summary));

  const { evidence, span_s: spanS, rpm, rpm_refined: isMeasured } = envelope;
  const frequencies = steps(spectrum.amplitudes.length, spectrum.step_hz);
  const viewHz = Math.min(frequencies.at(-1), HARMONICS_IN_VIEW * Math.max(...evidence.map((seen) => seen.expected_hz)));
  let marked = evidence[0];
  const spec = {
    name: `${TITLE}. ${envelope.summary}`,
    height: 250,
    x: { label: "Frequency (Hz)", values: frequencies, view: [0, viewHz] },
    y: { label: "Modulation depth (%)", range: (_, __, max) => [0, 1.08 * max || 1] },
    series: [{ values: spectrum.amplitudes.map((depth) => 100 * depth), width: 1.5 }],
    headroom: 3 * ROW_PX + 4,
    overlay: (...canvas) => uprights(marks(evidence, marked, rpm))(...canvas),
    readout: (index) =>
      `${quantity(frequencies[index], "Hz", 4)}, ${number((60 * frequencies[index]) / rpm)}× shaft: ` +
      percent(spectrum.amplitudes[index]),
  };
  const chart = plot(spec);
  const choice = (seen) => {
    const onchange = () => {
      marked = seen;
      chart.takeOver({ spec });
    };
    return h("label.chip", h("input", { type: "radio", name: "part", checked: seen === marked, onchange }), words(seen.part));
  };
  const band = evidence[0].band_hz.map((edge) => number(edge)).join(" to ");
  const span = spanS.map((edge) => number(edge, 4)).join(" to ");
  return card(
    TITLE,
    hint(`The ${band} Hz band from ${span}\u00a0s, at ${quantity(rpm, "rpm")} ${isMeasured ? "as measured" : "as given"}.`),
    h("div.row", { role: "radiogroup", "aria-label": "Harmonics of" }, h("span.hint", "Harmonics of"), evidence.map(choice)),
    chart,
    evidenceTable(envelope),
  );
}

/** The chosen part's harmonics in the top row; under them every other part's first, and the shaft. */
function marks(evidence, marked, rpm) {
  const harmonics = steps(HARMONICS, 1, 1).map((harmonic) => ({
    at: harmonic * (marked.found_hz ?? marked.expected_hz),
    label: harmonic > 1 ? `${harmonic}×` : words(marked.part),
    color: "warning",
    rows: [2],
  }));
  const others = evidence
    .filter((seen) => seen !== marked)
    .map((seen) => ({ at: seen.expected_hz, label: words(seen.part).replace(" race", "") }));
  return [...harmonics, ...[{ at: rpm / 60, label: "Shaft" }, ...others].map((mark) => ({ ...mark, dash: [1, 3] }))];
}
