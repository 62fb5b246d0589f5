// The pieces that every view is built from.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export const badge = (tone, text) => h("span.badge", { "data-tone": tone }, icon(tone), text);

export const note = (tone, ...content) => h("p.note", { "data-tone": tone }, icon(tone), h("span", content));

export const hint = (...content) => h("p.hint", content);

/** A model's description sets its commands in backticks. */
export const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

export const bar = (share, label) => h("progress", { value: share, "aria-label": label });

export function card(title, ...content) {
  return h("section.card", { "data-key": title, "aria-label": title }, h("h2", title), content);
}

/** Pairs of a name and its value. One with no value is left out. */
export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value != null && value !== false);
  return h("dl.facts", given.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

/** The first cell of a row heads it. It scrolls sideways where the screen is too narrow. */
export function table(headings, rows) {
  const head = h("tr", headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map(([name, ...cells]) =>
    h("tr", h("th", { scope: "row" }, name), cells.map((cell) => h("td", cell ?? "–"))),
  );
  return h("div.scrolls", h("table", h("thead", head), h("tbody", body)));
}

export function field(label, control, help) {
  return h("label.field", h("span", label), control, help && h("small", help));
}

/** `options` are pairs of a value and its text. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

export const numberInput = (name, more) => h("input", { name, type: "number", min: 0, step: "any", ...more });

export function textInput(name, more) {
  return h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });
}

/** What stands in for content that is not there: yet, at all, or because of a problem. */
export function state(iconName, title, ...content) {
  const role = { loading: "status", danger: "alert", unsure: "alert" }[iconName];
  return h("div.state", { role, "data-tone": iconName, "data-key": iconName }, icon(iconName), h("h2", title), content);
}

export const loading = (what) => state("loading", `${what}…`);

export const failure = (title, error) => state("danger", title, h("p", error.message));
