// How a machine and its state are named.

import { h } from "../common/dom.js";
import { words } from "../common/format.js";
import { badge } from "../common/parts.js";

const TONES = {
  danger: "danger",
  warning: "warning",
  dead_sensor: "unsure",
  silent: "unsure",
  unlearned_speed: "unsure",
  learning: "busy",
  normal: "good",
};

export const stateBadge = (state) => badge(TONES[state] ?? "idle", words(state));

export const nameOf = (asset) => [h("bdi", asset.name || asset.id), asset.simulated && h("span.tag", "Simulated")];

export const pathOf = (id) => `v1/assets/${encodeURIComponent(id)}`;
