/** Segments: the few coarse facts that an upload gives in the clear. */

import type { Fields } from "./fields.js";
import { OTHER } from "./metrics/metric.js";

export interface Segment {
  name: string;
  values: string[];
  /** Whether the SDK fills it in. */
  auto: boolean;
}

const AUTOMATIC = ["os", "python", "environment"];

/** Read and check a lock's segments. */
export function readSegments(lock: Fields): Segment[] {
  const segments: Segment[] = [];
  for (const table of lock.children("segments")) {
    table.allowOnly(["name", "values", "auto"]);
    const auto = table.boolean("auto");
    const name = auto ? table.oneOf("name", AUTOMATIC) : table.name("name");
    const values = table.items("values");
    table.check(!segments.some((each) => each.name === name), "name", "is repeated");
    table.check(values.includes(OTHER), "values", "must include other");
    segments.push({ name, values, auto });
  }
  const combinations = segments.reduce((product, each) => product * each.values.length, 1);
  lock.check(combinations <= 1000, "segments", "make too many combinations");
  return segments;
}

/** Return the listed value that is `given`, or else the only one that matches it loosely. */
export function listedValue(values: string[], given: unknown): string | undefined {
  if (typeof given !== "string") return undefined;
  if (values.includes(given)) return given;
  const alike = values.filter((value) => loosely(value) === loosely(given));
  return alike.length === 1 ? alike[0] : undefined;
}

/** Ignore case, spacing and the way a whole number is written. Version 3.10 is not 3.1, though. */
const loosely = (text: string): string =>
  text
    .normalize()
    .toUpperCase()
    .trim()
    .replace(/\s+/g, " ")
    .replace(/^(-?)0*(\d+)([.,]00?)?$/, "$1$2");
