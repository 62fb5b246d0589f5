// Declaring a machine with one measuring point.

import { act, ask } from "../common/actions.js";
import { read, send } from "../common/api.js";
import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { bearingField, bearingOption, machineField, unitField } from "../common/machine_fields.js";
import { field, numberInput, select, textInput } from "../common/parts.js";
import { pathOf } from "./states.js";

const ID = { required: true, maxlength: 64, pattern: "[A-Za-z0-9][A-Za-z0-9_.\\-]*" };

export function addButton() {
  return h("button.primary.with-icon", { onclick: act(askForMachine) }, icon("plus"), "Add a machine");
}

async function askForMachine() {
  const [{ models }, choices] = await Promise.all([read("v1/models"), read("v1/recordings/choices")]);
  const classifiers = models.filter(({ kind }) => kind === "waveform").map(({ name }) => [name, name]);
  const content = [
    h(
      "div.pair",
      field("Id", textInput("id", { ...ID, placeholder: "such as pump-1" }), "No spaces or accents."),
      field("Name", h("input", { name: "name", maxlength: 200, autocomplete: "off" })),
    ),
    h(
      "div.pair",
      field("Speed (rpm)", numberInput("rpm")),
      field("Learn for (minutes)", numberInput("minutes", { required: true, value: 60 })),
    ),
    machineField(choices.machines),
    h(
      "fieldset.stack.section",
      h("legend", "Its measuring point"),
      h(
        "div.pair",
        field("Point", textInput("point", { ...ID, value: "drive_end" })),
        field("Axes", textInput("axes", { required: true, value: "x" }), "Or several: x, y, z"),
      ),
      h("div.pair", field("Sample rate (Hz)", numberInput("rate", { required: true })), unitField("Not vibration")),
      bearingField(choices.bearings),
      field("Classifier", select({ name: "model" }, [["", "None"], ...classifiers]), "Only one trained on this machine."),
    ),
  ];
  await ask({ title: "Add a machine", content, confirm: "Add", onConfirm: declare });
}

async function declare(form) {
  // The route would replace a machine of that id, and with it perhaps what it has learned.
  const { assets } = await read("v1/assets");
  if (assets.some(({ id }) => id.toLowerCase() === form.id.toLowerCase())) {
    throw new Error(`There is already a machine with the id ${form.id}.`);
  }
  const point = {
    sample_rate_hz: Number(form.rate),
    axes: form.axes.split(/[\s,;]+/).filter(Boolean),
    unit: form.unit || null,
    model: form.model || null,
    ...(form.bearing.trim() && bearingOption(form.bearing.trim())),
  };
  await send("PUT", pathOf(form.id), {
    name: form.name.trim(),
    rpm: form.rpm ? Number(form.rpm) : null,
    machine: form.machine || null,
    learn_s: 60 * form.minutes,
    points: { [form.point]: point },
  });
  location.hash = `#/machines/${form.id}`;
}
