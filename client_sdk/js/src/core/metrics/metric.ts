/** What every type of metric does on a device. */

import type { Below } from "../draw.js";
import type { Fields } from "../fields.js";
import { type Mechanism, readSubset } from "../mechanisms.js";
import type { Period } from "../periods.js";
import type { Token } from "../token.js";

export const OTHER = "other";
const COMMON_KEYS = ["name", "type", "description", "sticky", "period", "mechanism"];

/** A device's held values, by the metric's name. */
export type HeldByName = Map<string, unknown>;

/**
 * The part of a metric that its type decides.
 *
 * What a device has recorded is its *held* value: `undefined` for nothing, and otherwise plain JSON
 * of bounded size, which is never changed in place.
 */
export interface Behaviour<Held = unknown> {
  /** What is asked, in words that follow the metric's name in a consent text. */
  question: string;
  /** How many things one report can hold, if that is more than one. */
  things?: number;
  /** What `record` takes, in words for an error. */
  takes: string;
  /** What a later plan must keep, beside the type and the period, to carry this one's records. */
  meaning?: unknown;
  /** A metric has a mechanism, or a token if it is followed, or neither if only joints read it. */
  mechanism?: Mechanism;
  token?: Token;
  /** The names of the metrics that it reads, if it is a joint. */
  parts?: string[];
  /** Convert a recorded value. `refuse` is called with each part of it that does not fit. */
  hold(value: unknown, refuse: (value: unknown) => undefined): Held | undefined;
  /** Combine two held values. By default the later one replaces the earlier. */
  merge?(earlier: Held, later: Held): Held;
  /** Split what a metric of the same meaning stored into what fits this one, and the rest. */
  adopt?(stored: Held): [fitting?: Held, rest?: Held];
  /** Return a held value as a person would say it. */
  shown?(held: Held): unknown;
  /** Return the held symbols in rising order. For a followed metric those are just its items. */
  symbols(held: Held | undefined, below: Below): number[];
  /** Return what a followed metric's held value adds to an earlier one. */
  newlyUsed?(held: Held, earlier?: Held): Held | undefined;
  /** Return the held value of a joint. */
  valueIn?(held: HeldByName): Held;
  /** Return this metric, or one item of it, as a part of a joint, if it can be one. */
  part?(item?: string): JointPart<Held> | undefined;
}

export interface JointPart<Held = unknown> {
  values: unknown[];
  /** Return the position in `values` of what a device has. */
  position(held: Held | undefined): number;
}

export interface Metric extends Behaviour {
  name: string;
  type: string;
  description: string;
  period: Period;
  sticky: boolean;
  meaning: string;
  merge(earlier: unknown, later: unknown): unknown;
  adopt(stored: unknown): [fitting?: unknown, rest?: unknown];
  shown(held: unknown): unknown;
}

/** Throw an error if a metric's table has a key that is neither common nor one of its `own`. */
export function allowKeys(fields: Fields, ...own: string[]): void {
  fields.allowOnly([...COMMON_KEYS, ...own]);
}

/** Read the subset mechanism of a metric that may instead be read only by joints. */
export function subsetOrNone(metric: Fields, symbols: number, members = 1): Mechanism | undefined {
  const fields = metric.child("mechanism");
  if (fields.oneOf("name", ["subset", "none"]) === "subset") {
    return readSubset(fields, symbols, members);
  }
  fields.allowOnly(["name"]);
  return undefined;
}
