// How long the service takes over a diagnosis, from a request's arrival to its reply.

import { act } from "../common/actions.js";
import { call } from "../common/api.js";
import { h } from "../common/dom.js";
import { clock, duration, number, words } from "../common/format.js";
import { bar, card, hint, table } from "../common/parts.js";
import { plot } from "../common/plot.js";

const KEPT_READINGS = 300;
const TRIAL_WINDOWS = 40;
const TRIAL_MODEL = "simulated";
const STAGE_NAMES = { vmd: "VMD", physical: "Envelope and severity" };

/** The mean between each reading and the one before it; null where no request came. */
export class LatencyHistory {
  timesS = [];
  meansMs = [];
  #last = null;

  add({ routes }) {
    const sum = (name) => Object.values(routes).reduce((total, route) => total + route[name], 0);
    const now = { count: sum("count"), totalS: sum("total_s") };
    const requests = this.#last ? now.count - this.#last.count : 0;
    const meanMs = requests > 0 ? (1000 * (now.totalS - this.#last.totalS)) / requests : null;
    this.timesS = [...this.timesS, Date.now() / 1000].slice(-KEPT_READINGS);
    this.meansMs = [...this.meansMs, meanMs].slice(-KEPT_READINGS);
    this.#last = now;
  }
}

export function latencyCard({ routes, stages }, history, { models }, refresh) {
  const model = models.find(({ name }) => name === TRIAL_MODEL);
  const onclick = act(() => sendWindows(model), refresh);
  const isIdle = history.meansMs.every((mean) => mean === null);
  return card(
    "Latency",
    h(
      "div.title",
      hint(isIdle ? "No diagnosis has been asked for while this view was open." : "The mean, every two seconds."),
      model && h("button", { onclick }, `Time ${TRIAL_WINDOWS} simulated windows`),
    ),
    !isIdle && historyPlot(history),
    Object.keys(routes).length > 0 && h("div.columns", routeTable(routes), stageTable(stages)),
  );
}

function historyPlot({ timesS, meansMs }) {
  return plot({
    name: "The mean time of a request, live",
    height: 170,
    x: { label: "Local time", values: timesS, isTime: true },
    y: { label: "Latency (ms)", range: (_, __, max) => [0, 1.15 * max || 1] },
    series: [{ values: meansMs, width: 1.5, dots: true }],
    readout: (at) => `${clock(timesS[at])}: ${meansMs[at] ? duration(meansMs[at] / 1000) : "idle"}`,
  });
}

function routeTable(routes) {
  const within = (seconds) => (seconds === null ? "longer" : `≤\u00a0${duration(seconds)}`);
  return table(
    ["Since the start", "Requests", "Mean", "Median", "99%"],
    Object.entries(routes).map(([route, { count, total_s: totalS, median_within_s: median, p99_within_s: p99 }]) => [
      h("code", route),
      number(count),
      duration(totalS / count),
      within(median),
      within(p99),
    ]),
  );
}

function stageTable(stages) {
  const allS = Object.values(stages).reduce((total, stage) => total + stage.total_s, 0);
  return table(
    ["Stage", "Mean", "Share of the time"],
    Object.entries(stages).map(([stage, { count, total_s: totalS }]) => [
      STAGE_NAMES[stage] ?? words(stage),
      duration(totalS / count),
      bar(totalS / allS, stage),
    ]),
  );
}

/** Ordinary requests, one window each. The file is float32 that ends with its samples, as the route takes them. */
async function sendWindows({ name, window_samples: samples }) {
  const sound = await call("v1/recordings/simulated/normal");
  const bytes = samples * Float32Array.BYTES_PER_ELEMENT;
  for (let window = TRIAL_WINDOWS; window > 0; window--) {
    const start = sound.size - window * bytes;
    const body = await sound.slice(start, start + bytes).arrayBuffer();
    const headers = { "Content-Type": "application/octet-stream" };
    await call(`v1/diagnose?model=${name}`, { method: "POST", headers, body });
  }
}
