/** The rule for what is due in an upload and how it is marked. It is given no recorded value. */

import { common, isSame } from "../lists.js";
import { AGES, type Marks } from "../marks.js";
import {
  madeOf,
  monthsBetween,
  PERIODS,
  type Period,
  periodEnd,
  periodStart,
  periodsOver,
} from "../periods.js";
import type { Plan } from "../plan.js";
import { overlaps, type Span } from "./ledger.js";

const YOUNGEST = [1, 2, 3, 6, 12]; // months, for each known age after the first

export interface History {
  /** The device is known to have made no upload. */
  new: boolean;
  /** The start of the period of its first upload, if that is known. */
  born?: number;
  /** It has marked an upload as new, and no collector has yet accepted any upload. */
  unconfirmed?: boolean;
  /** Sealed spans whose uploads were withdrawn, because the clock was wrong. */
  uncounted: Span[];
  /** The release that ran last. */
  release?: string;
  /** The kinds of period that have seen a change of release since their last first upload. */
  changed: readonly Period[];
}

/** Note that the app has run with `plan`. */
export function noteRelease(history: History, plan: Plan): void {
  if (history.release && history.release !== plan.release) history.changed = PERIODS;
  history.release = plan.release;
}

/**
 * Return the kinds of period in which the upload at `start` is the device's first. That is so only
 * if none of the earlier `spans` overlaps the period, so it happens once however the clock moves.
 */
export function firstPeriods(history: History, plan: Plan, start: number, spans: Span[]): Period[] {
  const counted = spans.filter((span) => !history.uncounted.some((each) => isSame(each, span)));
  return periodsOver(plan.period).filter((kind) => {
    const begins = periodStart(kind, start);
    return kind === plan.period || !overlaps(counted, begins, periodEnd(kind, begins));
  });
}

/**
 * Return the marks of the upload for the period at `start`, and bring the history up to date.
 *
 * `partial` are the kinds of period for which the upload could cover only some of the records that
 * it should. Their metrics are left out, since their reports would say that nothing was done.
 *
 * `othersWait` says whether earlier uploads may yet arrive. If none can and none was accepted,
 * then no collector has counted this device, and it is new once more.
 */
export function markUpload(
  history: History,
  plan: Plan,
  start: number,
  spans: Span[],
  partial: Period[],
  othersWait: boolean,
): Marks {
  noteRelease(history, plan);
  const first = firstPeriods(history, plan, start, spans);
  const isFirstInAll = first.length === periodsOver(plan.period).length;
  const neverCounted = Boolean(history.unconfirmed) && !othersWait && isFirstInAll;
  const isNew = (history.new && !spans.length) || neverCounted;
  const leftOut = isNew ? [] : common(plan.metricPeriods, partial);
  const whole = first.filter((kind) => !leftOut.some((each) => madeOf(kind, each)));
  const marks: Marks = { due: [plan.period] };
  if (plan.early) {
    marks.due = common(whole, plan.metricPeriods);
    marks.spanning = common(marks.due, history.changed);
  }
  if (plan.countDevices) {
    marks.first = first.filter((kind) => kind !== "hour");
    marks.new = isNew;
    if (first.includes("month")) marks.age = isNew ? AGES[0] : ageAt(start, history.born);
  }
  if (isNew && plan.early) {
    history.born = start;
    history.unconfirmed = marks.new;
  }
  history.new = false;
  history.changed = history.changed.filter((kind) => !first.some((each) => madeOf(each, kind)));
  return marks;
}

/** Return the age of a device that is not new. It is unknown if the clock has gone back. */
function ageAt(start: number, born = start): string {
  const months = monthsBetween(born, start);
  return months > 0 ? AGES[YOUNGEST.filter((least) => months >= least).length] : "unknown";
}
