// One measuring point now: its latest reading, its zone, and how far it has learned.

import { h } from "../common/dom.js";
import { duration, faultName, moment, number, percent, quantity, words, zoneTone } from "../common/format.js";
import { bar, facts, hint } from "../common/parts.js";
import { pathOf } from "./states.js";

export function pointCard(point, asset) {
  const { reading, commissioning } = point;
  const { unit } = asset.declaration.points[point.name];
  return h(
    "section.card.stack",
    { "aria-label": "Measuring point" },
    h("div", h("h2", `Point ${point.name}`), !point.alarm && hint(point.summary)),
    facts({
      Activity: point.activity === "normal" ? "Running" : words(point.activity),
      Speed: reading?.rpm == null ? null : quantity(reading.rpm, "rpm"),
      RMS: reading && [quantity(reading.rms, unit), reading.clipped && " (clipped)"],
      Classifier: reading?.classification && classification(reading.classification),
      "Last reading": reading && moment(reading.time_s),
      Gaps: point.gaps || null,
    }),
    point.last_sample_s === null &&
      hint("Send it samples with ", h("code", "qdvmd feed"), ", by MQTT, or to ", h("code", samplesRoute(point, asset)), "."),
    h("div.columns", zone(reading?.severity, unit), learning(commissioning)),
  );
}

export function classification({ fault, confidence }) {
  return confidence === null ? faultName(fault) : `${faultName(fault)}, ${percent(confidence)}`;
}

const samplesRoute = (point, asset) => `POST /${pathOf(asset.id)}/points/${point.name}/samples`;

function zone(severity, unit) {
  const title = h("h3", severity?.standard ? `${severity.standard} zone` : "Severity");
  if (!severity) return h("div.gauge", title, hint(unit ? "Not measured now." : "It needs the samples’ unit."));
  const limits = severity.limits_mm_s?.map((limit) => number(limit));
  const step = (letter, at) => {
    const isHere = letter === severity.zone;
    const range = at < limits.length ? `to ${limits[at]}` : `over ${limits.at(-1)}`;
    const attributes = { "data-tone": zoneTone(letter), "aria-current": isHere && "true" };
    return h("li", attributes, h("strong", letter), ` ${range}`);
  };
  return h("div.gauge", title, limits && h("ul.zones", { "aria-label": "Zones, in mm/s" }, [..."ABCD"].map(step)), hint(severity.summary));
}

function learning({ ratio, learned_s: learnedS, learn_s: learnS, speeds_rpm: speeds }) {
  const ranges = speeds.map((range) => [...new Set(range.map((rpm) => number(rpm)))].join(" to "));
  const progress =
    ratio < 1 ? `${duration(learnedS)} of ${duration(learnS)} learned` : `Done, from ${duration(learnedS)} of running`;
  return h(
    "div.gauge",
    h("h3", "Commissioning"),
    bar(ratio, "Commissioning"),
    hint(progress, ranges.length > 0 && `, at ${ranges.join(", ")} rpm`, "."),
  );
}
