// The signal itself: its waveform and its spectrum.

import { count, quantity } from "../common/format.js";
import { ROW_PX, uprights } from "../common/marks.js";
import { card, hint } from "../common/parts.js";
import { plot, steps } from "../common/plot.js";

const DECADES_SHOWN = 5;

const withUnit = (label, unit) => `${label} (${unit ?? "unit of the file"})`;

export function waveformCard({ name, unit, waveform }, { sample_rate_hz: rateHz }) {
  const { step_samples: step, low, high } = waveform;
  const along = rateHz ? steps(low.length, step / rateHz) : steps(low.length, step, 1);
  const isThinned = step > 1;
  const place = (index) => (rateHz ? quantity(along[index], "s", 5) : `Row ${along[index]}`);
  const value = (index) => [...new Set([low[index], high[index]])].map((end) => quantity(end, unit, 4)).join(" to ");
  return card(
    rateHz ? "Waveform" : "Readings",
    hint(isThinned ? `The lowest and highest of every ${count(step, rateHz ? "sample" : "row")}.` : "Every value."),
    plot({
      name: `The values of channel ${name}`,
      x: { label: rateHz ? "Time (s)" : "Row", values: along },
      y: { label: withUnit(rateHz ? "Amplitude" : "Reading", unit) },
      series: isThinned ? [{ values: high }, { values: low }] : [{ values: low, dots: low.length < 100 }],
      filled: isThinned,
      headroom: 2 * ROW_PX + 4,
      readout: (index) => `${place(index)}: ${value(index)}`,
    }),
  );
}

export function spectrumCard({ name, unit, spectrum }, modes) {
  const { step_hz: stepHz, amplitudes } = spectrum;
  const peak = Math.max(...amplitudes);
  if (!peak) return card("Spectrum", hint("A flat signal has none."));
  const floor = peak / 10 ** DECADES_SHOWN;
  const centres = (modes?.center_frequencies_hz ?? []).map((at, mode) => ({ at, label: `M${mode + 1}` }));
  return card(
    "Spectrum",
    hint(`Lines ${quantity(stepHz, "Hz")} apart.`, modes && " M marks each mode’s centre."),
    plot({
      name: `The spectrum of channel ${name}, highest at ${quantity(amplitudes.indexOf(peak) * stepHz, "Hz")}`,
      x: { label: "Frequency (Hz)", values: steps(amplitudes.length, stepHz) },
      y: { label: withUnit("RMS", unit), isLog: true },
      series: [{ values: amplitudes.map((amplitude) => Math.max(amplitude, floor)) }],
      headroom: 2 * ROW_PX + 4,
      overlay: uprights(centres),
      readout: (index) => `${quantity(index * stepHz, "Hz", 5)}: ${quantity(amplitudes[index], unit)}`,
    }),
  );
}
