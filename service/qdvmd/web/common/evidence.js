// What envelope analysis saw of each part of a bearing.

import { quantity, words } from "./format.js";
import { badge, table } from "./parts.js";

export function evidenceTable({ fault, evidence }) {
  return table(
    ["Part", "Finding", "Expected", "Found", "Over the floor", "Harmonics", "Sidebands"],
    evidence.map((seen) => [
      words(seen.part),
      finding(seen, fault),
      quantity(seen.expected_hz, "Hz", 4),
      seen.found_hz && quantity(seen.found_hz, "Hz", 4),
      seen.strength_db && quantity(seen.strength_db, "dB", 2),
      seen.harmonics.length,
      seen.sidebands.length,
    ]),
  );
}

/** One fault leaves lines near the others' frequencies too, so only the part that was named is flagged. */
function finding({ part, pattern, harmonics }, fault) {
  if (!pattern) return harmonics.length ? "Lines, but no pattern" : "Nothing";
  return part === fault ? badge("warning", words(pattern)) : `${words(pattern)}, not decisive`;
}
