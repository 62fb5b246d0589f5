// A measuring point over time, against its thresholds.

import { read } from "../common/api.js";
import { h } from "../common/dom.js";
import { moment, number, quantity } from "../common/format.js";
import { levels } from "../common/marks.js";
import { field, hint, select } from "../common/parts.js";
import { plot } from "../common/plot.js";

const STEPS = [
  ["frame", "Each reading"],
  ["minute", "By minute"],
  ["hour", "By hour"],
];
const THRESHOLDS = [
  { at: 1, label: "Warning", color: "warning" },
  { at: 3, label: "Danger", color: "danger", dash: [] },
];
const ZONE_COLORS = { B: "muted", C: "warning", D: "danger" };
const MINUTES_WORTH_A_PLOT = 10;
const STEPS_IN_A_GAP = 5;

/** With no step chosen it is by minute, unless there are only a few minutes and single readings say more. */
export async function readTrend(pointPath, step, signal) {
  const trend = await read(`${pointPath}/trend?step=${step ?? "minute"}`, signal);
  if (step || trend.rows.length >= MINUTES_WORTH_A_PLOT) return trend;
  const frames = await readTrend(pointPath, "frame", signal);
  return frames.rows.length > trend.rows.length ? frames : trend;
}

export function trendCard(trend, point, asset, chooseStep) {
  const rows = withGaps(trend.rows);
  const { unit } = asset.declaration.points[point.name];
  const limits = point.reading?.severity?.limits_mm_s ?? [];
  const zones = Object.entries(ZONE_COLORS)
    .slice(0, limits.length)
    .map(([zone, color], at) => ({ at: limits[at], label: `Zone ${zone}`, color }));
  const has = (column) => rows.some((row) => row[column] != null);
  const onchange = ({ target }) => chooseStep(target.value);
  return h(
    "section.card",
    { "aria-label": "Trend", "data-key": `trend ${point.name}` },
    h("div.title", h("h2", "Trend"), h("div.inline", field("Show", select({ onchange }, STEPS, trend.step)))),
    rows.length
      ? h(
          "div.columns",
          { "data-key": trend.step },
          has("anomaly_ratio") && curve(rows, "anomaly_ratio", "Distance from normal", "× threshold", THRESHOLDS),
          has("velocity_rms_mm_s")
            ? curve(rows, "velocity_rms_mm_s", "Velocity", "mm/s RMS", zones)
            : curve(rows, "rms", "RMS", unit ?? "unit of the samples", []),
        )
      : hint("Nothing yet. It fills while the machine runs."),
  );
}

/** The plot reaches the first mark above its data, so that the margin shows. */
function curve(rows, column, name, unit, marks) {
  const top = (max) => 1.2 * (marks.find(({ at }) => at > max)?.at ?? max) || 1;
  const values = rows.map((row) => row[column] ?? null);
  const latest = values.findLast((value) => value !== null);
  return h(
    "div",
    { "data-key": column },
    h("h3.minor", name),
    plot({
      name: `${name} over time, last ${number(latest)} ${unit}`,
      height: 220,
      x: { label: "Local time", values: rows.map((row) => row.time_s), isTime: true },
      y: { label: unit, range: (_, __, max) => [0, top(max)] },
      series: [{ values, width: 1.5, dots: rows.length < 40 }],
      overlay: levels(marks),
      readout: (at) => (values[at] === null ? "" : `${moment(rows[at].time_s)}: ${quantity(values[at], unit)}`),
    }),
  );
}

/** An empty row breaks the line where the machine stood still or was not heard. */
function withGaps(rows) {
  const pausesS = rows.slice(1).map((row, before) => row.time_s - rows[before].time_s);
  const usualS = pausesS.toSorted((one, other) => one - other)[pausesS.length >> 1];
  return rows.flatMap((row, at) => (pausesS[at] > STEPS_IN_A_GAP * usualS ? [row, { time_s: row.time_s + usualS }] : row));
}
