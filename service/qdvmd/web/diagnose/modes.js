// One window as the model sees it: taken apart into modes.

import { h } from "../common/dom.js";
import { duration, number, percent, quantity } from "../common/format.js";
import { card, field, hint, note, numberInput } from "../common/parts.js";
import { plot, steps } from "../common/plot.js";

const LANE_PX = 46;

export function modesCard(modes, unit, { window, verdict }, model, showWindow) {
  const windowS = model.window_samples / model.sample_rate_hz;
  const traces = [...modes.modes, modes.residual];
  const names = [...modes.center_frequencies_hz.map((hz, mode) => `M${mode + 1} · ${quantity(hz, "Hz")}`), "Residual"];
  const energies = traces.map((trace) => trace.reduce((sum, value) => sum + value ** 2, 0));
  const total = energies.reduce((sum, energy) => sum + energy);
  const apart = 1.6 * Math.max(...traces.map((trace) => Math.max(...trace.map(Math.abs))));
  const timesMs = steps(model.window_samples, 1000 / model.sample_rate_hz);
  const strongest = energies.indexOf(Math.max(...energies));
  const scale = `The traces share one scale, and are ${quantity(apart, unit ?? "of the file’s unit")} apart.`;
  return card(
    "Modes",
    hint(
      `The ${duration(windowS)} from ${quantity(window * windowS, "s", 5)}. `,
      total ? `${scale} ${names[strongest]} has ${percent(energies[strongest] / total)} of the energy.` : "It is flat.",
    ),
    plot({
      name: `The modes: ${names.join(", ")}`,
      height: 50 + LANE_PX * traces.length,
      x: { label: "Time in the window (ms)", values: timesMs },
      y: { lanes: names },
      series: traces.map((trace, lane) => ({
        values: trace.map((value) => value / (apart || 1) - lane),
        color: trace === modes.residual ? "muted" : "trace",
      })),
      readout: (index) => `${quantity(timesMs[index], "ms")}: ${traces.map((trace) => number(trace[index], 2)).join(", ")}`,
    }),
    verdict.windows > 1 && windowChooser(window, verdict.windows, windowS, showWindow),
  );
}

function windowChooser(window, windows, windowS, showWindow) {
  // Rounded up, so that the time shown lies inside the window that it stands for.
  const from = numberInput("from", { required: true, value: Math.ceil(1e4 * window * windowS) / 1e4 });
  const button = h("button", "Show");
  const problem = h("div", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await showWindow(Math.min(Math.floor(from.valueAsNumber / windowS + 1e-9), windows - 1));
    } catch (error) {
      problem.replaceChildren(note("danger", error.message));
    }
    button.disabled = false;
  };
  return h("form.inline", { onsubmit }, field("Window at (s)", from), button, problem);
}
