// Machines: all of them at a glance, or the one that the address names.

import { read } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, quantity, words } from "../common/format.js";
import { keepLive } from "../common/live.js";
import { bar, state } from "../common/parts.js";
import { addButton } from "./add.js";
import { machineView } from "./machine.js";
import { nameOf, stateBadge } from "./states.js";

export function machinesView(signal, id) {
  if (id) return machineView(signal, id);
  const content = h("div.stack");
  keepLive(content, signal, "the machines", async () => {
    const { assets } = await read("v1/assets", signal);
    if (!assets.length) return emptyState();
    return [h("p.hint", { role: "status" }, tally(assets)), h("ul.machines", assets.map(row))];
  });
  return h("div.stack", h("div.title", h("h1", "Machines"), addButton()), content);
}

function emptyState() {
  return state(
    "wave",
    "No machine is being watched",
    h("p", "Add one and send it samples. It learns its normal, and raises an alarm when that changes."),
    h("p.hint", "To see it at work first, run ", h("code", "qdvmd demo"), "."),
  );
}

function tally(assets) {
  const states = assets.map(({ state }) => words(state).toLowerCase());
  const parts = [...new Set(states)].map((state) => `${states.filter((other) => other === state).length} ${state}`);
  return `${count(assets.length, "machine")}, worst first: ${parts.join(", ")}.`;
}

function row(asset) {
  const unacknowledged = asset.unacknowledged_alarms;
  return h(
    "li",
    { "data-key": asset.id },
    h(
      "a.card.machine",
      { href: `#/machines/${asset.id}`, "data-tone": asset.alarm_level },
      h("div", stateBadge(asset.state)),
      h(
        "div",
        h("h2", nameOf(asset)),
        h("p.hint.summary", asset.summary),
        unacknowledged > 0 && h("p.call", `${count(unacknowledged, "alarm")} to acknowledge`),
      ),
      h("div.figures", figures(asset)),
    ),
  );
}

/** Only a running machine's velocity is its present one. */
function figures({ points }) {
  const running = points.filter(({ activity }) => ["normal", "learning", "unlearned_speed"].includes(activity));
  const [fastest] = running
    .map(({ reading }) => reading?.severity)
    .filter((severity) => severity?.velocity_rms_mm_s != null)
    .sort((one, other) => other.velocity_rms_mm_s - one.velocity_rms_mm_s);
  const learned = Math.min(...points.map(({ commissioning }) => commissioning.ratio));
  return [
    fastest && h("p", quantity(fastest.velocity_rms_mm_s, "mm/s", 2), fastest.zone && ` · zone ${fastest.zone}`),
    learned < 1 && h("p.hint", `${Math.floor(100 * learned)}% learned`, bar(learned, "Commissioning")),
  ];
}
