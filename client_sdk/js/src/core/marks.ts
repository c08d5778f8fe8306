/** Marks: what an upload says in the clear about when its device ran. No value decides them. */

import { sum } from "./lists.js";
import { PERIODS, type Period } from "./periods.js";

export const AGES = ["0", "1", "2", "3-5", "6-11", "12+", "unknown"];

/** Each list of periods is in the order of `PERIODS`. */
export interface Marks {
  /** The periods whose metrics the upload draws from. */
  due: Period[];
  /** Those of them that span a change of release. */
  spanning?: Period[];
  /** The periods of which this is the device's first upload. */
  first?: Period[];
  new?: boolean;
  age?: string;
  /** A year's budget doesn't let the device answer, so the upload has no report. */
  silent?: boolean;
  /** The number of a check-in after the first, and the kind of period that it follows. */
  checkIn?: number;
  follows?: Period;
}

/** Tell whether an upload with these marks has reports, and so spends epsilon. */
export const isAnswer = (marks: Marks): boolean => marks.due.length > 0 && !marks.silent;

/** Return the marks as they are sent. docs/formats.md lists the bits. */
export function marksCode(marks: Marks): number {
  return (
    bits(marks.due) |
    (bits(marks.spanning) << 4) |
    ((bits(marks.first) >> 1) << 8) |
    (marks.new ? 1 << 11 : 0) |
    ((AGES.indexOf(marks.age ?? "") + 1) << 12) |
    (marks.silent ? 1 << 15 : 0) |
    (((marks.checkIn ?? 1) - 1) << 16) |
    (marks.follows === "month" ? 1 << 19 : 0)
  );
}

const bits = (periods: Period[] = []): number =>
  sum(periods.map((period) => 1 << PERIODS.indexOf(period)));
