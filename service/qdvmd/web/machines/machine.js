// One machine: its open alarms, one measuring point at a time, and the alarms that have ended.

import { act, ask } from "../common/actions.js";
import { call, read, send } from "../common/api.js";
import { h } from "../common/dom.js";
import { count, words } from "../common/format.js";
import { icon } from "../common/icons.js";
import { keepLive } from "../common/live.js";
import { field, hint, select } from "../common/parts.js";
import { alarmCard } from "./alarm.js";
import { pointCard } from "./point.js";
import { nameOf, pathOf, stateBadge } from "./states.js";
import { readTrend, trendCard } from "./trend.js";

const ENDED_ALARMS_AT_A_TIME = 10;

export function machineView(signal, id) {
  const path = pathOf(id);
  const chosen = { point: null, step: null, endedAlarms: ENDED_ALARMS_AT_A_TIME };
  const content = h("div.stack");

  function choose(choice) {
    Object.assign(chosen, choice);
    refresh();
  }

  const refresh = keepLive(content, signal, "this machine", async () => {
    const [asset, { alarms }] = await Promise.all([read(path, signal), read(`${path}/alarms`, signal)]);
    const point =
      asset.points.find(({ name }) => name === chosen.point) ?? asset.points.find(({ state }) => state === asset.state);
    chosen.point = point.name;
    const trend = await readTrend(`${path}/points/${point.name}`, chosen.step, signal);
    const cards = (some) => some.map((alarm) => alarmCard(alarm, asset, refresh));
    const pressing = alarms.filter((alarm) => alarm.cleared_s === null || alarm.acknowledged_s === null);
    const ended = alarms.filter((alarm) => !pressing.includes(alarm));
    const showMore = () => choose({ endedAlarms: chosen.endedAlarms + ENDED_ALARMS_AT_A_TIME });
    return [
      heading(asset, point, refresh),
      cards(pressing),
      asset.points.length > 1 && pointChooser(asset, point, choose),
      pointCard(point, asset),
      trendCard(trend, point, asset, (step) => choose({ step })),
      h("h2.group", "Past alarms"),
      ended.length ? cards(ended.slice(0, chosen.endedAlarms)) : hint("None."),
      ended.length > chosen.endedAlarms && h("button.more", { onclick: showMore }, "Show older ones"),
    ];
  });
  return h("div.stack", h("a.back", { href: "#/machines" }, icon("left"), "All machines"), content);
}

function heading(asset, point, refresh) {
  return h(
    "div.title",
    h(
      "div",
      h("div.row", h("h1", nameOf(asset)), h("span.row", { role: "status" }, stateBadge(asset.state))),
      hint(h("code", asset.id), ` · ${count(asset.points.length, "measuring point")}`),
    ),
    h(
      "div.row",
      h("button", { onclick: act(() => learnAgain(asset, point), refresh) }, "Learn again"),
      h("button", { onclick: act(() => saveExport(asset, point)) }, "Export signals"),
    ),
  );
}

function pointChooser({ points }, point, choose) {
  const options = points.map(({ name, state }) => [name, `${name}: ${words(state).toLowerCase()}`]);
  const onchange = ({ target }) => choose({ point: target.value });
  return h("div.inline", field("Measuring point", select({ onchange }, options, point.name)));
}

function learnAgain(asset, point) {
  const mode = (value, title, text) =>
    h("label.option", h("input", { type: "radio", name: "mode", value, required: true }), h("span", title, h("small", text)));
  const scopes = [[point.name, `Only ${point.name}`], ["", "All of them"]];
  return ask({
    title: "Learn again",
    content: [
      hint("The machine must be healthy while it learns."),
      mode("extend", "Add to what it knows", "For a new speed or load. The present normal is kept."),
      mode("restart", "Start afresh", "After a repair. The present normal is forgotten, and an open alarm ends."),
      asset.points.length > 1 && field("Measuring points", select({ name: "point" }, scopes)),
    ],
    confirm: "Learn",
    onConfirm: (form) => send("POST", `${pathOf(asset.id)}/learn`, { mode: form.mode, point: form.point || null }),
  });
}

/** Through a blob, because a plain link would not carry the token. */
async function saveExport(asset, point) {
  const href = URL.createObjectURL(await call(`${pathOf(asset.id)}/export?point=${point.name}`));
  h("a", { href, download: `${asset.id}-${point.name}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
