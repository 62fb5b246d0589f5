// Numbers, times and the service's own words, as people read them.

// Numbers stand beside the service's English sentences, so they take no other locale's decimal mark.
const LOCALE = "en-US";
const HEALTHY = /^(normal|healthy|good|ok|baseline|none|no[ _-]?fault)$/i;
const BEARING_FAULT = /^(inner_race|outer_race|ball|cage)(?:_(\d{3}))?$/;
const TIME_UNITS = [
  [2 * 86400, 86400, "days"],
  [2 * 3600, 3600, "h"],
  [120, 60, "min"],
  [1, 1, "s"],
  [1e-3, 1e-3, "ms"],
  [0, 1e-6, "µs"],
];

/** To `digits` significant digits, but a whole part is never rounded. */
export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return Number(value.toPrecision(digits)).toExponential();
  const precision = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value || 0).toLocaleString(LOCALE, precision).replace("-", "−");
}

export const quantity = (value, unit, digits) => `${number(value, digits)}${unit ? `\u00a0${unit}` : ""}`;

export const count = (amount, thing) => `${number(amount)} ${thing}${amount === 1 ? "" : "s"}`;

/** Never rounds a doubt up to certainty, nor a chance down to none. */
export function percent(share) {
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.001) return "<0.1%";
  return share.toLocaleString(LOCALE, { style: "percent", maximumFractionDigits: 1 });
}

export function duration(seconds) {
  if (seconds <= 0) return quantity(0, "s");
  const [, size, unit] = TIME_UNITS.find(([least]) => seconds >= least);
  return quantity(seconds / size, unit);
}

const atTime = (style) => (unixS) => new Date(1000 * unixS).toLocaleString(undefined, { hourCycle: "h23", ...style });

export const clock = atTime({ timeStyle: "medium" });

export const moment = atTime({ dateStyle: "medium", timeStyle: "medium" });

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const words = (name) => sentence(name.replaceAll("_", " "));

/** `inner_race_007` is "Inner race fault, 0.007 in", and `a_b_ground` is "A B ground". */
export function faultName(fault) {
  const [, part, mils] = fault.match(BEARING_FAULT) ?? [];
  if (!part) return words(fault).replace(/(?<=^| )[a-z](?= |$)/g, (phase) => phase.toUpperCase());
  return `${words(part)} fault${mils ? `, 0.${mils}\u00a0in` : ""}`;
}

export function faultTone(fault) {
  if (fault === "unknown") return "unsure";
  if (fault === "no_signal") return "idle";
  return HEALTHY.test(fault) ? "good" : "warning";
}

export const zoneTone = (zone) => ({ A: "good", B: "good", C: "warning", D: "danger" })[zone] ?? "idle";
