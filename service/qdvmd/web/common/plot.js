// One uPlot chart as an element that follows its width and the theme, and zooms by mouse, touch or keyboard.

import { h } from "./dom.js";
import { number } from "./format.js";
import { icon } from "./icons.js";

const DARK = matchMedia("(prefers-color-scheme: dark)");
const FONT_PX = 12;
const FEWEST_POINTS = 8;
const SHORTEST_TIME_S = 60;
const DAY_S = 86400;

/**
 * @param spec.name      What it shows, for those who cannot see it.
 * @param spec.x         `label`, `values`; optionally `isTime` (Unix seconds) and the first `view`, [from, to].
 * @param spec.y         `label`; optionally `range`, `isLog`, or `lanes`: a name for each whole number from 0 down.
 * @param spec.series    Each has `values`; optionally `color`, `width` and `dots`.
 * @param spec.filled    Fills between the first two series.
 * @param spec.readout   From a point's index to the text for the cursor.
 * @param spec.overlay   Draws behind the series, with the chart and the pen of `marks.js`.
 * @param spec.headroom  Pixels above the plot, for the overlay's labels.
 */
export function plot(spec) {
  return Object.assign(document.createElement("signal-plot"), { spec });
}

export const steps = (length, step, first = 0) => Array.from({ length }, (_, index) => first + index * step);

class SignalPlot extends HTMLElement {
  #chart = null;
  #view = null;
  #readout = h("span.readout");
  #holder = h("div", { role: "img" });
  #resizes = new ResizeObserver(() => this.#fit());
  #rebuild = () => {
    this.#chart?.destroy();
    this.#chart = new uPlot(this.#options(), this.#data(), this.#holder);
  };

  connectedCallback() {
    this.#view ??= this.spec.x.view;
    this.#holder.ariaLabel = this.spec.name;
    this.replaceChildren(this.#holder, h("div.plot-foot", this.#readout, this.#buttons()));
    this.#rebuild();
    this.#resizes.observe(this);
    DARK.addEventListener("change", this.#rebuild);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    DARK.removeEventListener("change", this.#rebuild);
    this.#chart.destroy();
    this.#chart = null;
  }

  /** Shows a newer plot's data, and keeps the zoom. */
  takeOver({ spec }) {
    const sameAxes = spec.y.label === this.spec.y.label && spec.series.length === this.spec.series.length;
    this.spec = spec;
    this.#holder.ariaLabel = spec.name;
    if (sameAxes) this.#chart?.setData(this.#data());
    else if (this.#chart) this.#rebuild();
  }

  #data() {
    return [this.spec.x.values, ...this.spec.series.map((series) => series.values)];
  }

  #size() {
    return { width: Math.max(this.clientWidth, 200), height: this.spec.height ?? 230 };
  }

  #fit() {
    if (this.#chart.width !== this.#size().width) this.#chart.setSize(this.#size());
  }

  #whole() {
    const { values, isTime } = this.spec.x;
    if (isTime) return [Math.min(values[0], values.at(-1) - SHORTEST_TIME_S), values.at(-1)];
    return values.length > 1 ? [values[0], values.at(-1)] : [values[0] - 1, values[0] + 1];
  }

  #show(from, to) {
    const [first, last] = this.#whole();
    const least = ((last - first) * FEWEST_POINTS) / this.spec.x.values.length;
    const width = Math.max(to - from, least);
    const start = Math.max(first, Math.min((from + to - width) / 2, last - width));
    this.#view = width < last - first ? [start, start + width] : null;
    this.#chart.setData(this.#data());
  }

  #buttons() {
    // Each moves the view's two ends, by these shares of its width.
    const moves = [
      ["left", "Move left", -0.5, -0.5],
      ["minus", "Zoom out", -0.5, 0.5],
      ["plus", "Zoom in", 0.25, -0.25],
      ["right", "Move right", 0.5, 0.5],
    ];
    return moves.map(([name, label, start, end]) => {
      const onclick = () => {
        const { min, max } = this.#chart.scales.x;
        this.#show(min + start * (max - min), max + end * (max - min));
      };
      return h("button.tool", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
    });
  }

  #options() {
    const { x, y, series, filled, headroom = 8 } = this.spec;
    const style = getComputedStyle(this);
    const color = (name) => style.getPropertyValue(`--${name}`);
    const pen = { color, font: `${FONT_PX * devicePixelRatio}px ${style.fontFamily}` };
    const axis = {
      stroke: color("muted"),
      font: `${FONT_PX}px ${style.fontFamily}`,
      labelFont: `${FONT_PX}px ${style.fontFamily}`,
      labelSize: 18,
      grid: { stroke: color("grid"), width: 1 },
      ticks: { show: false },
      values: (_, ticks) => ticks.map((tick) => (tick == null ? "" : number(tick, 7))),
    };
    const xAxis = { ...axis, label: x.label, size: 24, space: 80, ...(x.isTime && { values: timeLabels, space: 76 }) };
    const yAxis = { ...axis, label: y.label, space: 32, size: (chart, labels) => widthOf(labels, chart, pen) };
    if (y.isLog) Object.assign(yAxis, { splits: (_, __, min, max) => decades(min, max), filter: (_, ticks) => ticks });
    if (y.lanes) {
      yAxis.splits = () => this.spec.y.lanes.map((_, lane) => -lane).reverse();
      yAxis.values = () => this.spec.y.lanes.toReversed();
    }
    const yRange = y.lanes ? () => [0.4 - this.spec.y.lanes.length, 0.6] : y.range && ((...all) => this.spec.y.range(...all));
    return {
      ...this.#size(),
      padding: [headroom, 16, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false },
        bind: { dblclick: () => () => this.#show(...this.#whole()) },
      },
      scales: {
        x: { time: Boolean(x.isTime), range: () => this.#view ?? this.#whole() },
        y: { distr: y.isLog ? 3 : 1, ...(yRange && { range: yRange }) },
      },
      axes: [xAxis, yAxis],
      series: [
        {},
        ...series.map((line) => ({
          stroke: color(line.color ?? "trace"),
          width: line.width ?? 1,
          pxAlign: 0,
          points: { show: Boolean(line.dots), size: 4, fill: color(line.color ?? "trace") },
        })),
      ],
      bands: filled ? [{ series: [1, 2], fill: color("trace") }] : [],
      hooks: {
        drawAxes: [(chart) => this.spec.overlay?.(chart, pen)],
        setCursor: [({ cursor }) => this.#readout.replaceChildren(cursor.idx == null ? "" : this.spec.readout(cursor.idx))],
        setSelect: [(chart) => this.#zoomToSelection(chart)],
      },
    };
  }

  #zoomToSelection(chart) {
    const { left, width } = chart.select;
    chart.setSelect({ width: 0, height: 0 }, false);
    if (width > 4) this.#show(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
  }
}

function widthOf(labels, { ctx }, pen) {
  ctx.save();
  ctx.font = pen.font;
  const widest = Math.max(0, ...(labels ?? []).map((label) => ctx.measureText(label).width));
  ctx.restore();
  return Math.max(44, Math.ceil(widest / devicePixelRatio) + 12);
}

function decades(min, max) {
  const first = Math.ceil(Math.log10(min) - 1e-9);
  return steps(Math.floor(Math.log10(max) + 1e-9) - first + 1, 1, first).map((power) => 10 ** power);
}

function timeLabels({ scales }, ticks, _, __, stepS) {
  const date = stepS >= DAY_S || scales.x.max - scales.x.min > DAY_S ? { day: "numeric", month: "short" } : {};
  const time = stepS >= DAY_S ? {} : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (stepS < 60) time.second = "2-digit";
  return ticks.map((tick) => new Date(1000 * tick).toLocaleString(undefined, { ...date, ...time }));
}

customElements.define("signal-plot", SignalPlot);
