// The recording, and what the service must be told about it.

import { h } from "../common/dom.js";
import { sentence, words } from "../common/format.js";
import { icon } from "../common/icons.js";
import { bearingField, bearingOption, machineField, unitField } from "../common/machine_fields.js";
import { field, hint, numberInput, select, withCode } from "../common/parts.js";

const FIELDS = ["model", "sample_rate_hz", "rpm", "unit", "bearing", "machine"];
const BEARING_FIELDS = ["orders", "elements", "element_diameter", "contact_angle_deg"];

export class RecordingForm {
  #files = [];
  #title = h("strong", "Choose a recording");
  #channels = h("div.stack", { hidden: true });
  #channelNames = [];
  #description = h("span");
  #problem = h("small.problem", { id: "field-problem" });
  /** By field: what the page filled in for a recording of its own, and the user's entry that it displaced. */
  #filled = new Map();

  constructor(served, choices, { onSubmit, onSimulate }) {
    this.models = served.models;
    this.onSubmit = onSubmit;
    const picker = h("input.unseen", {
      type: "file",
      multiple: true,
      onchange: () => {
        this.#take([...picker.files]);
        picker.value = ""; // or the same file, saved again, would not count as a change
      },
    });
    const simulated = (fault) => h("button.chip", { type: "button", onclick: () => onSimulate(fault) }, words(fault));
    const models = this.models.map(({ name }) => [name, name]);
    const onsubmit = (event) => {
      event.preventDefault();
      onSubmit();
    };
    this.element = h(
      "form.card.stack",
      { onsubmit, "aria-label": "Recording" },
      h("label.drop", picker, icon("upload"), this.#title, h("small", choices.suffixes.join(" "))),
      h("fieldset", h("legend", "Or a simulated bearing"), h("div.row", choices.simulations.faults.map(simulated))),
      field("Model", select({ name: "model", onchange: () => this.#fitModel() }, models, served.default), this.#description),
      this.#channels,
      field("Sample rate (Hz)", numberInput("sample_rate_hz", { placeholder: "as the file states" })),
      h(
        "fieldset.stack.section",
        { name: "vibration" },
        h("legend", "The machine, if known"),
        h("div.pair", field("Speed (rpm)", numberInput("rpm")), unitField("From the file")),
        bearingField(choices.bearings),
        machineField(choices.machines),
      ),
      h("button.primary", "Diagnose"),
    );
    this.#fitModel();
  }

  get #model() {
    return this.models.find(({ name }) => name === this.element.elements.model.value);
  }

  /** What to send, and what the report needs to know of it. Null while there is no file. */
  request() {
    this.#clearProblem();
    if (!this.#files.length) return null;
    const body = new FormData(this.element);
    const [[name, bearing]] = Object.entries(bearingOption(body.get("bearing") ?? ""));
    body.delete("bearing");
    body.set(name, bearing.trim());
    for (const file of this.#files) body.append("file", file);
    const bytes = this.#files.reduce((total, file) => total + file.size, 0);
    return { body, bytes, title: this.#title.textContent, model: this.#model };
  }

  takeKnown(file, title, known) {
    this.#restore();
    for (const name of FIELDS) {
      const control = this.element.elements[name];
      const [displaced, value] = [control.value, String(known[name] ?? "")];
      if (name === "model" && !this.models.some((model) => model.name === value)) continue;
      if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value));
      control.value = value;
      this.#filled.set(control, { value, displaced });
    }
    this.#hold([file], title);
  }

  takeDropsOn(target, isShown) {
    for (const type of ["dragover", "dragleave", "drop"]) {
      target.addEventListener(type, (event) => {
        if (!isShown() || !event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        this.element.classList.toggle("dragged-over", type === "dragover");
        if (type === "drop") this.#take([...event.dataTransfer.files]);
      });
    }
  }

  /** Points at the field that a refusal is about, and returns its name, if the form has it. */
  askFor(problem) {
    const { elements } = this.element;
    if (problem.channels) {
      this.#channelNames = problem.channels;
      this.#fitModel();
    }
    const name = BEARING_FIELDS.includes(problem.field) ? "bearing" : problem.field;
    const control = [...elements].find((control) => control.name === name && !control.matches(":disabled"));
    if (!control) return null;
    const needsRate = problem.states_rate === false && !elements.sample_rate_hz.value;
    if (needsRate) elements.sample_rate_hz.placeholder = "needed: the file states none";
    const reason = problem.detail.split(": ").slice(1).join(": ");
    this.#problem.textContent = problem.cause === "bad_recording" ? "This file needs it." : sentence(reason);
    control.setAttribute("aria-invalid", "true");
    control.setAttribute("aria-describedby", this.#problem.id);
    control.closest(".field").after(this.#problem);
    control.focus();
    return name;
  }

  #take(files) {
    if (!files.length) return;
    this.#restore();
    this.#hold(files, files.map((file) => file.name).join(", "));
    this.onSubmit();
  }

  #hold(files, title) {
    this.#files = files;
    this.#title.textContent = title;
    this.#channelNames = [];
    this.element.elements.sample_rate_hz.placeholder = "as the file states";
    this.#fitModel();
  }

  /** A simulated bearing's speed must not be taken for that of a real one. What was typed over it stays. */
  #restore() {
    for (const [control, { value, displaced }] of this.#filled) {
      if (control.value === value) control.value = displaced;
    }
    this.#filled.clear();
  }

  #fitModel() {
    const { elements } = this.element;
    const { kind, channels, description } = this.#model;
    const hasRate = kind === "waveform";
    this.#description.replaceChildren(...withCode(description));
    elements.sample_rate_hz.closest(".field").hidden = elements.sample_rate_hz.disabled = !hasRate;
    elements.vibration.hidden = elements.vibration.disabled = !hasRate || channels.length > 1;

    const names = this.#channelNames;
    const before = [...this.#channels.querySelectorAll("select")].map((choice) => choice.value);
    const options = [["", "Choose…"], ...names.map((name) => [name, name])];
    const choice = (input, at) =>
      field(
        channels.length > 1 ? `Channel for ${input}` : "Channel",
        select({ name: "channel", required: true }, options, names.includes(input) ? input : before[at]),
      );
    const tooFew = hint(`This model takes ${channels.length} channels, and the file has ${names.length}.`);
    this.#channels.hidden = !names.length;
    this.#channels.replaceChildren(...(names.length < channels.length ? [tooFew] : channels.map(choice)));
  }

  #clearProblem() {
    this.#problem.remove();
    for (const control of this.element.querySelectorAll("[aria-invalid]")) {
      control.removeAttribute("aria-invalid");
      control.removeAttribute("aria-describedby");
    }
  }
}
