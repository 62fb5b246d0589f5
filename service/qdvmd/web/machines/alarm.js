// An alarm: why it was raised, its evidence, and what the operator can do about it.

import { act, ask } from "../common/actions.js";
import { read, send } from "../common/api.js";
import { h } from "../common/dom.js";
import { evidenceTable } from "../common/evidence.js";
import { moment, number, quantity, sentence, words, zoneTone } from "../common/format.js";
import { badge, facts, field, hint, note, textInput } from "../common/parts.js";
import { openInDiagnose } from "../diagnose/view.js";
import { classification } from "./point.js";
import { pathOf } from "./states.js";

export function alarmCard(alarm, asset, refresh) {
  const path = `${pathOf(asset.id)}/alarms/${encodeURIComponent(alarm.id)}`;
  const isOpen = alarm.cleared_s === null;
  const button = (kind, text, work) => h(kind, { "data-key": text, onclick: act(work, refresh) }, text);
  return h(
    "section.card.stack.alarm",
    { "data-key": alarm.id, "data-tone": isOpen && alarm.level, "aria-label": "Alarm" },
    h(
      "div",
      h("div.row", badge(alarm.level, words(alarm.level)), h("h2", `${isOpen ? "Open" : "Ended"} alarm at ${alarm.point}`)),
      h("p.reason", alarm.reason),
    ),
    facts({
      Raised: moment(alarm.raised_s),
      "Got worse": alarm.escalated_s && moment(alarm.escalated_s),
      Ended: alarm.cleared_s && moment(alarm.cleared_s),
      Acknowledged: alarm.acknowledged_s === null ? "Not yet" : moment(alarm.acknowledged_s),
      Note: alarm.note ? h("bdi", alarm.note) : null,
      Label: alarm.label && h("bdi", alarm.label),
      "Added to normal": alarm.added_to_normal && "Yes",
    }),
    h("details", h("summary", "Evidence"), evidence(alarm)),
    h(
      "div.row",
      alarm.acknowledged_s === null && button("button.primary", "Acknowledge", () => acknowledge(path)),
      button("button", "Label", () => label(path, alarm)),
      button("button", "Inspect the signal", () => inspect(path, alarm, asset)),
      !alarm.added_to_normal && button("button", "This is normal", () => addToNormal(path)),
    ),
  );
}

function evidence({ sources, evidence: { time_s: timeS, rpm, anomaly, envelope, severity, classification: named } }) {
  const finding = (source, tone, ...text) =>
    note(sources.includes(source) ? "warning" : tone, h("strong", `${words(source)}. `), text);
  return h(
    "div.stack.tight",
    hint(`The reading of ${moment(timeS)}`, rpm !== null && `, at ${quantity(rpm, "rpm")}`, "."),
    anomaly &&
      finding(
        "baseline",
        "idle",
        `${number(anomaly.ratio, 2)}× the threshold on axis ${anomaly.axis}, with `,
        `${anomaly.windows_over_threshold} of ${anomaly.windows} windows over it. `,
        anomaly.changes.length > 0 && `${sentence(anomaly.changes.join("; "))}.`,
      ),
    severity && finding("severity", zoneTone(severity.zone), severity.summary),
    named && finding("classifier", "idle", `${classification(named)}, by model ${named.model}.`),
    envelope && finding("envelope", "idle", envelope.summary),
    envelope?.evidence.length > 0 && evidenceTable(envelope),
  );
}

function acknowledge(path) {
  return ask({
    title: "Acknowledge the alarm",
    content: [
      hint("This records that it has been seen. It stays open until the machine is well again."),
      field("Note, if any", h("input", { name: "note", maxlength: 1000, autocomplete: "off" })),
    ],
    confirm: "Acknowledge",
    onConfirm: (form) => send("POST", `${path}/acknowledge`, form),
  });
}

function label(path, alarm) {
  const input = textInput("label", { maxlength: 80, value: alarm.label, placeholder: "such as outer race" });
  return ask({
    title: "Label the alarm",
    content: field("What was found", input, "Labelled signals can be exported, to train a model on."),
    confirm: "Save",
    onConfirm: (form) => send("PUT", `${path}/label`, { label: form.label.trim() || null }),
  });
}

function addToNormal(path) {
  return ask({
    title: "Add this signal to the machine’s normal?",
    content: h("p", "The baseline will then accept signals like it. Do this only if the machine was found healthy."),
    confirm: "Add to normal",
    onConfirm: () => send("POST", `${path}/add-to-normal`),
  });
}

/** The kept signal goes to Diagnose as a file, with what is known of its machine. */
async function inspect(path, alarm, { id, name, declaration }) {
  const { sample_rate_hz: rateHz, samples } = await read(`${path}/signal`);
  const { axes, unit, bearing, orders, model } = declaration.points[alarm.point];
  const rows = samples[0].map((_, at) => samples.map((axis) => axis[at]).join());
  const text = [axes.map((axis) => `axis ${axis}`).join(), ...rows].join("\n");
  const asText = (given) => (given instanceof Object ? Object.entries(given).map((pair) => pair.join("=")).join() : given);
  await openInDiagnose(new File([text], "alarm.csv"), `${name || id}, ${moment(alarm.evidence.time_s)}`, {
    model,
    sample_rate_hz: rateHz,
    rpm: (bearing || orders || unit) && alarm.evidence.rpm,
    bearing: asText(bearing ?? orders),
    unit,
    machine: unit && declaration.machine,
  });
}
