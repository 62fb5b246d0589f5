// What envelope analysis saw of each part of a bearing.

import { quantity, words } from "./format.js";
import { badge, table } from "./parts.js";

export function evidenceTable(evidence) {
  return table(
    ["Part", "Finding", "Expected", "Found", "Over the floor", "Harmonics", "Sidebands"],
    evidence.map((seen) => [
      words(seen.part),
      seen.pattern ? badge("warning", words(seen.pattern)) : seen.harmonics.length ? "Lines, but no pattern" : "Nothing",
      quantity(seen.expected_hz, "Hz", 4),
      seen.found_hz && quantity(seen.found_hz, "Hz", 4),
      seen.strength_db && quantity(seen.strength_db, "dB", 2),
      seen.harmonics.length,
      seen.sidebands.length,
    ]),
  );
}
