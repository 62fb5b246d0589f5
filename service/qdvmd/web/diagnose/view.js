// Diagnose: a recording goes in, and the verdict comes out with the curves behind it.

import { call, callForJson, read, Refusal } from "../common/api.js";
import { h } from "../common/dom.js";
import { faultName, quantity, sentence } from "../common/format.js";
import { failure, hint, loading, state } from "../common/parts.js";
import { RecordingForm } from "./form.js";
import { report } from "./report.js";

const MIB = 2 ** 20;
const QUESTIONS = {
  channel: "Choose the channel",
  sample_rate_hz: "Check the sample rate",
  rpm: "Check the speed",
  bearing: "Check the bearing",
  unit: "Check the unit",
};

// They outlive a visit to another view, and with them the file and the verdict.
const view = h("div");
let loaded = null;

export function diagnoseView() {
  loaded ??= load();
  return view;
}

/** Diagnoses a file that the page made itself. `known` has what to put in the form for it. */
export async function openInDiagnose(file, title, known) {
  location.hash = "#/diagnose";
  (await (loaded ??= load()))?.open(file, title, known);
}

async function load() {
  view.replaceChildren(loading("Loading the models"));
  try {
    const bench = workbench(...(await Promise.all([read("v1/models"), read("v1/recordings/choices")])));
    view.replaceChildren(h("h1.unseen", "Diagnose"), bench.element);
    return bench;
  } catch (error) {
    loaded = null;
    view.replaceChildren(failure("Could not load the models", error));
    view.firstChild.append(h("button", { onclick: diagnoseView }, "Try again"));
    return null;
  }
}

function workbench(served, choices) {
  const results = h("div.stack.results", { tabindex: -1 }, emptyState());
  const form = new RecordingForm(served, choices, { onSubmit: () => run(diagnose), onSimulate: simulate });
  let running = new AbortController();

  /** A newer request takes the place of one that is still on its way. */
  async function run(work) {
    running.abort();
    const { signal } = (running = new AbortController());
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) refused(error);
    }
  }

  function simulate(fault) {
    run(async (signal) => {
      results.replaceChildren(loading("Simulating"));
      const sound = await call(`v1/recordings/simulated/${fault}`, { signal });
      open(new File([sound], `${fault}.wav`), `Simulated: ${faultName(fault).toLowerCase()}`, choices.simulations);
    });
  }

  function open(file, title, known) {
    form.takeKnown(file, title, known);
    run(diagnose);
  }

  async function diagnose(signal) {
    const request = form.request();
    if (!request) return results.replaceChildren(state("unsure", "Choose a recording first"));
    if (request.bytes > choices.max_bytes) {
      const sizes = [request.bytes, choices.max_bytes].map((bytes) => quantity(bytes / MIB, "MiB"));
      throw new Error(`It has ${sizes[0]}, and the page takes ${sizes[1]}. Split it, or use qdvmd diagnose.`);
    }
    results.replaceChildren(loading(`Reading ${request.title}`));
    const inspect = () => callForJson("v1/recordings", { method: "POST", body: request.body, signal });
    const inspection = await inspect();
    const inspectWindow = (window) => {
      request.body.set("window", window);
      return inspect();
    };
    results.replaceChildren(report(inspection, request, inspectWindow));
    reveal();
  }

  function refused(error) {
    const asked = error instanceof Refusal && form.askFor(error.problem);
    const reason = error instanceof Refusal && (asked || error.problem.field === "file") ? error.reason : null;
    if (asked) {
      const text = error.problem.cause === "bad_recording" ? reason : sentence(reason);
      results.replaceChildren(state("unsure", QUESTIONS[asked] ?? "Check the form", h("p", text)));
    } else {
      results.replaceChildren(failure("This recording was not diagnosed", { message: reason ?? error.message }));
      reveal();
    }
  }

  /** On a narrow screen the results are below the form, out of sight. */
  function reveal() {
    results.focus({ preventScroll: true });
    const { top } = results.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) results.scrollIntoView();
  }

  const element = h("div.workbench", form.element, results);
  form.takeDropsOn(document, () => element.isConnected);
  return { element, open };
}

function emptyState() {
  return state(
    "wave",
    "No recording yet",
    h("p", "Choose a file or drop one anywhere here, or try a simulated bearing."),
    hint("The file goes only to this service, which does not keep it."),
  );
}
