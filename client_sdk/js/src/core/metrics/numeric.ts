/** Numbers and histograms. */

import type { Below } from "../draw.js";
import type { Fields } from "../fields.js";
import { range } from "../lists.js";
import { exactly } from "../loss.js";
import { readLaplace, readSubset } from "../mechanisms.js";
import { allowKeys, type Behaviour, subsetOrNone } from "./metric.js";

/** The last, the largest or the sum of the recorded numbers, and how many there were. */
type Held = [number: number, count: number];

// Far beyond any range or bucket, and far enough from overflow that no sum reaches infinity.
const LARGEST = 1e100;

/** Read a number. Its symbols are even levels and then, without a default, "nothing recorded". */
export function readNumber(fields: Fields): Behaviour<Held> {
  allowKeys(fields, "min", "max", "combine", "default", "levels");
  const [min, max] = [fields.number("min"), fields.number("max")];
  fields.check(min < max, "max", "must be above min");
  const hasDefault = fields.has("default");
  if (hasDefault) fields.number("default", min, max);
  const levels = fields.integer("levels", 2, 255);
  const table = fields.child("mechanism");
  const isLaplace = table.oneOf("name", ["subset", "laplace"]) === "laplace";
  if (isLaplace) fields.check(hasDefault, "default", "Laplace jitter needs one");
  else table.integer("size", 1, 1);
  const numeric = readNumeric(fields, [min, max]);
  const shown = (held?: Held) => {
    const number = numeric.shown(held);
    return number === undefined ? number : clamp(number, min, max);
  };

  /** Round a number up or down to a level at random, so that its expected value stays. */
  function level(number: number, below: Below): number {
    const fractions = [number, min, max].map(exactly);
    const scale = fractions.map(([, bottom]) => bottom).sort((a, b) => (a < b ? 1 : -1))[0];
    const [at, low, high] = fractions.map(([top, bottom]) => top * (scale / bottom));
    const [steps, width] = [(at - low) * BigInt(levels - 1), high - low];
    return Number(steps / width) + Number(below(width) < steps % width);
  }

  return {
    ...numeric,
    question: `a number from ${min} to ${max}`,
    mechanism: isLaplace
      ? readLaplace(table, levels)
      : readSubset(table, levels + Number(!hasDefault)),
    shown,
    symbols(held, below) {
      const number = shown(held);
      return [number === undefined ? levels : level(number, below)];
    },
  };
}

/** Read a histogram. Its symbols are the buckets and then, without a default, "nothing recorded". */
export function readHistogram(fields: Fields): Behaviour<Held> {
  allowKeys(fields, "buckets", "combine", "default");
  const edges = fields.risingNumbers("buckets");
  const numeric = readNumeric(fields, edges);
  const symbols = edges.length + (fields.has("default") ? 1 : 2);
  function position(held?: Held): number {
    const number = numeric.shown(held);
    return number === undefined ? symbols - 1 : edges.filter((edge) => edge < number).length;
  }
  return {
    ...numeric,
    question: `which range a number falls in, with limits at ${edges.join(", ")}`,
    mechanism: subsetOrNone(fields, symbols),
    symbols: (held) => [position(held)],
    part: (item) => (item === undefined ? { values: range(symbols), position } : undefined),
  };
}

/** Read how a period's numbers combine into one. `scale` is the range, or the buckets' edges. */
function readNumeric(fields: Fields, scale: number[]) {
  const combine = fields.oneOf("combine", ["last", "sum", "mean", "max"]);
  const fallback = fields.has("default") ? fields.number("default") : undefined;
  return {
    takes: "a finite number",
    meaning: [combine, fallback, scale],
    hold: (value: unknown, refuse: (value: unknown) => undefined): Held | undefined =>
      Number.isFinite(value) || typeof value === "bigint"
        ? [clamp(Number(value), -LARGEST, LARGEST), 1]
        : refuse(value),
    merge(earlier: Held, later: Held): Held {
      const count = earlier[1] + later[1];
      if (combine === "last") return [later[0], count];
      return [combine === "max" ? Math.max(earlier[0], later[0]) : earlier[0] + later[0], count];
    },
    shown: (held?: Held) => (held ? held[0] / (combine === "mean" ? held[1] : 1) : fallback),
  };
}

const clamp = (number: number, low: number, high: number) => Math.min(Math.max(number, low), high);
