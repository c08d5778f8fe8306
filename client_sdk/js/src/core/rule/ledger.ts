/** The spans of time that a device has randomized, and the privacy that they cost. */

import { range, sum } from "../lists.js";

const MAX_SPANS = 256;

export type Span = [start: number, end: number];

export interface Ledger {
  /** The sealed periods, sorted and disjoint. */
  spans: Span[];
  /** How many uploads were made at each epsilon, zero included. */
  spent: [epsilon: number, uploads: number][];
  /** An earlier ledger was lost, so more may have been spent than this one says. */
  damaged?: boolean;
}

/** Tell whether any moment from `start` up to `end` lies in one of the spans. */
export const overlaps = (spans: Span[], start: number, end: number): boolean =>
  spans.some(([low, high]) => start < high && low < end);

/** Count the periods that were sealed. */
export const periodsSealed = (ledger: Ledger): number => sum(ledger.spent.map(([, n]) => n));

/** Add up the epsilons that were spent. */
export const epsilonSpent = (ledger: Ledger): number =>
  sum(ledger.spent.map(([epsilon, uploads]) => epsilon * uploads));

/** Have a ledger take on all the spans and costs of another. */
export function addToLedger(ledger: Ledger, other: Ledger): void {
  for (const [epsilon, uploads] of other.spent) {
    const row = ledger.spent.find(([each]) => each === epsilon);
    if (row) row[1] += uploads;
    else ledger.spent.push([epsilon, uploads]);
  }
  ledger.damaged ||= other.damaged;
  ledger.spans = joined([...ledger.spans, ...other.spans]);
}

/**
 * Sort the spans and join those that touch. If too many remain, join the nearest too. That counts
 * the time between them as sealed, which can only forbid more.
 */
function joined(all: Span[]): Span[] {
  const spans: Span[] = [];
  for (const [start, end] of all.sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  while (spans.length > MAX_SPANS) {
    const gaps = range(spans.length - 1).map((at) => spans[at + 1][0] - spans[at][1]);
    const at = gaps.indexOf(Math.min(...gaps));
    spans.splice(at, 2, [spans[at][0], spans[at + 1][1]]);
  }
  return spans;
}
