// The verdict in plain words: what the model says, and what the physics says beside it.

import { h } from "../common/dom.js";
import { count, duration, faultName, faultTone, number, percent, quantity, zoneTone } from "../common/format.js";
import { icon } from "../common/icons.js";
import { bar, hint, note } from "../common/parts.js";

const LIKELIEST = 3;
const UNSURE_BELOW = 0.8;

export function verdictCard(inspection, request) {
  const { verdict } = inspection;
  return h(
    "section.card.verdict",
    { "aria-label": "Verdict" },
    h(
      "div.verdict-top",
      verdict ? headline(verdict, inspection.sample_rate_hz ? "window" : "row") : heading("unsure", "No verdict", inspection.no_verdict_because),
      verdict?.confidence != null && probabilities(verdict),
    ),
    verdict && findings(verdict, inspection.channels.length),
    hint(source(inspection, request)),
  );
}

function heading(tone, title, text) {
  return h("div.headline", { "data-tone": tone }, icon(tone), h("div", h("h2", title), h("p", text)));
}

function headline({ fault, confidence, reason, envelope, severity, warnings, windows, window_counts: counts }, thing) {
  if (confidence == null) return heading(faultTone(fault), faultName(fault), reason);
  const share = `${number(counts[fault] ?? 0)} of ${count(windows, thing)}`;
  if (warnings.rows || (warnings.changes && confidence < UNSURE_BELOW)) {
    return heading("warning", "Several outcomes", `${faultName(fault)} has ${share}.`);
  }
  const text = `Confidence ${percent(confidence)}.${windows > 1 ? ` ${share} agree.` : ""}`;
  if (confidence < UNSURE_BELOW) return heading("unsure", `Perhaps: ${faultName(fault)}`, text);
  // A clean bill of health is not shown as one while other evidence speaks against it.
  const isDisputed = envelope?.fault || warnings.changes || ["C", "D"].includes(severity?.zone);
  if (faultTone(fault) === "good" && isDisputed) return heading("unsure", `${faultName(fault)}, but see below`, text);
  return heading(faultTone(fault), faultName(fault), text);
}

function probabilities(verdict) {
  const rows = Object.entries(verdict.probabilities)
    .sort(([, one], [, other]) => other - one)
    .map(([fault, share]) => h("li", h("span", faultName(fault)), bar(share, faultName(fault)), percent(share)));
  const rest = rows.splice(LIKELIEST);
  return h(
    "div",
    h("ul.shares", { "aria-label": "Probabilities" }, rows),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.shares", rest)),
  );
}

function findings({ fault, warnings, envelope, severity, sample_rate_hz: rateHz }, channels) {
  const isVibration = rateHz && channels === 1;
  const finding = (tone, name, text) => note(tone, h("strong", name), " ", text);
  return h(
    "div.findings",
    Object.values(warnings).map((warning) => note("warning", warning)),
    envelope && finding(envelope.fault ? "warning" : "idle", "Envelope.", envelope.summary),
    severity && finding(zoneTone(severity.zone), "Severity.", severity.summary),
    fault === "unknown" &&
      isVibration &&
      !envelope &&
      finding("unsure", "Next.", "Give the speed and the bearing: envelope analysis needs no training."),
  );
}

function source({ samples, sample_rate_hz: rateHz, channels }, { title, model, body }) {
  const given = body.get("sample_rate_hz") ? " as given" : "";
  const length = rateHz ? `${duration(samples / rateHz)} at ${quantity(rateHz, "Hz", 6)}${given}` : count(samples, "row");
  const read = channels.length > 1 ? count(channels.length, "channel") : `channel ${channels[0].name}`;
  return [title, read, length, `model ${model.name}`].join(" · ");
}
