/** Which combination of two or three other metrics' answers does the device have? */

import type { Fields } from "../fields.js";
import { readSubset } from "../mechanisms.js";
import type { Period } from "../periods.js";
import {
  allowKeys,
  type Behaviour,
  type HeldByName,
  type JointPart,
  type Metric,
} from "./metric.js";

/**
 * Read a joint of some of the `others`. Nothing is recorded for it: its value is read from its
 * parts, before any cap. The symbols are the combinations, with the last part changing fastest.
 */
export function readJoint(fields: Fields, period: Period, others: Metric[]): Behaviour<number> {
  allowKeys(fields, "of", "combinations");
  const names = fields.items("of", 2, 3);
  const parts = names.map((written) => {
    const [name, item] = written.split(/:(.*)/s);
    const metric = others.find((each) => each.name === name && each.period === period);
    const part = metric?.part?.(item);
    fields.check(part, "of", `${written} can't be a part`);
    return { ...(part as JointPart), name };
  });
  const combinations = parts.reduce((product, part) => product * part.values.length, 1);
  fields.check(combinations <= 1000, "of", "makes too many combinations");
  fields.integer("combinations", combinations, combinations);
  const valueIn = (held: HeldByName) =>
    parts.reduce((sum, part) => sum * part.values.length + part.position(held.get(part.name)), 0);
  return {
    question: `how these go together: ${names.join(", ")}`,
    things: parts.length,
    takes: "only what is recorded for its parts",
    parts: parts.map((part) => part.name),
    mechanism: readSubset(fields.child("mechanism"), combinations),
    hold: (value, refuse) => refuse(value),
    valueIn,
    symbols: (held) => [held ?? valueIn(new Map())],
  };
}
