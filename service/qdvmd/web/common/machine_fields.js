// What a form asks about a machine, the same for a recording and for an asset.

import { h } from "./dom.js";
import { field, select, textInput } from "./parts.js";

const UNITS = ["g", "mg", "m/s2", "mm/s2", "mm/s", "m/s", "in/s"];
const SIZES = { small: "Up to 15 kW", medium: "15 to 300 kW", large: "Over 300 kW" };

export function bearingField(bearings) {
  const input = textInput("bearing", { list: "bearings", placeholder: "such as 6205" });
  const list = h("datalist", { id: "bearings" }, bearings.map((value) => h("option", { value })));
  return field("Bearing", [input, list], "A name, or its orders: outer=3.58,inner=5.42");
}

/** The one box serves two of the API's fields. */
export function bearingOption(text) {
  return { [/(outer|inner|ball|cage)\s*=/i.test(text) ? "orders" : "bearing"]: text };
}

export function unitField(whenEmpty) {
  const options = UNITS.map((unit) => [unit, unit.replace("2", "²")]);
  return field("Unit", select({ name: "unit" }, [["", whenEmpty], ...options]));
}

export function machineField(machines) {
  const options = machines.map((machine) => {
    const [size, mounting] = machine.split("_");
    return [machine, [SIZES[size], mounting && `${mounting} mounting`].filter(Boolean).join(", ")];
  });
  return field("Size, for the ISO 20816-3 zone", select({ name: "machine" }, [["", "Not known"], ...options]));
}
