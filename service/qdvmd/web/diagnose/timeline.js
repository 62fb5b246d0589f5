// The verdict along the recording: one lane for each outcome that occurs.

import { duration, faultName, faultTone, number, percent } from "../common/format.js";
import { blocks } from "../common/marks.js";
import { card, hint, table } from "../common/parts.js";
import { plot, steps } from "../common/plot.js";

const LANE_PX = 28;
const LONGEST_NAME = 26;

export function timelineCard({ timeline, verdict }, model) {
  const { step_windows: step, faults, confidences } = timeline;
  const windowS = model.sample_rate_hz && model.window_samples / model.sample_rate_hz;
  const edges = steps(faults.length + 1, step).map((window) => Math.min(window, verdict.windows) * (windowS ?? 1));
  const lanes = [...new Set([verdict.fault, ...faults])].filter((fault) => faults.includes(fault));
  const spans = faults.map((fault, at) => ({
    from: edges[at],
    to: edges[at + 1],
    lane: lanes.indexOf(fault),
    color: faultTone(fault),
  }));
  const counts = Object.entries(verdict.window_counts).sort(([, one], [, other]) => other - one);
  const thing = windowS ? "window" : "row";
  const rowsShown = step > 1 ? `one row in ${number(step)}` : "each row";
  return card(
    "Along the recording",
    hint(windowS ? `A verdict for every ${duration(step * windowS)}.` : `The verdict on ${rowsShown}.`),
    plot({
      name: `The verdict along the recording: ${lanes.map(faultName).join(", ")}`,
      height: 56 + LANE_PX * lanes.length,
      x: { label: windowS ? "Time (s)" : "Row", values: edges },
      y: { lanes: lanes.map((fault) => shortened(faultName(fault).replace(" fault", ""))) },
      series: [{ values: edges.map(() => 0), width: 0 }],
      overlay: blocks(spans),
      readout: (index) => {
        const at = Math.min(index, faults.length - 1);
        const confidence = confidences[at] == null ? "" : `, ${percent(confidences[at])}`;
        return `From ${number(edges[at], 4)}${windowS ? " s" : ""}: ${faultName(faults[at])}${confidence}`;
      },
    }),
    counts.length > 1 &&
      table(
        [`Each ${thing} judged alone`, "Count", "Share"],
        counts.map(([fault, windows]) => [faultName(fault), number(windows), percent(windows / verdict.windows)]),
      ),
  );
}

const shortened = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name);
