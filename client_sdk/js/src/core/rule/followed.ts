/** A week or a month through which a device follows some metrics, and when it checks in. */

import { range } from "../lists.js";
import type { Marks } from "../marks.js";
import { DAY, type Period } from "../periods.js";
import type { Plan } from "../plan.js";
import { allows } from "../protection.js";
import type { CheckIn } from "../seal.js";
import { CHECK_INS } from "../token.js";

const CLOSING_TIME = 7 * DAY; // how long after a period its closing check-in may be made

/** It begins with the device's first upload in a period, and keeps that upload's plan and marks. */
export interface FollowedPeriod {
  /** The key of that upload's open period. */
  openedBy: string;
  kind: Period;
  plan: Plan;
  start: number;
  segments: number[];
  marks: Marks;
  /** The bounds of the week or the month. */
  begins: number;
  ends: number;
  /**
   * The last check-in, whose number is 0 before the first. Its `seen` counts its own items too.
   * That count is the only part of the state that depends on what was recorded, and it decides only
   * what a report says. It is committed with each upload, so that no rank is given out twice.
   */
  last: CheckIn;
  madeAt: number;
  /** Another release has run since the period opened. */
  changed?: boolean;
  /** A plan has run that this one may not send for, so only the first check-in is made. */
  stopped?: boolean;
}

/**
 * Return the key of the next check-in, under which its records wait. It changes with each check-in,
 * so two processes that both find one due make it only once.
 */
export function checkInKey(followed: FollowedPeriod, after = followed.last.number): string {
  return `${followed.openedBy}-${followed.kind}-${after}`;
}

/** Return the keys of all of the period's records, oldest first. */
export function recordKeys(followed: FollowedPeriod): string[] {
  return range(followed.last.number + 1).map((after) => checkInKey(followed, after));
}

/** Return the indexes of the metrics that are followed through this period. */
export function followedIndexes({ plan, kind }: FollowedPeriod): number[] {
  return plan.metrics.flatMap((metric, at) => (metric.token && metric.period === kind ? [at] : []));
}

/** Note that the app runs with `plan`, and stop if that plan protects records better. */
export function meetPlan(followed: FollowedPeriod, plan: Plan): void {
  const ours = followed.plan;
  followed.changed ||= plan.release !== ours.release;
  followed.stopped ||= !allows(plan.protection, ours.protection) || yearly(plan) < yearly(ours);
}

/** Tell whether the first check-in is made, and no other can follow. */
export function isOver({ last, stopped, ends }: FollowedPeriod, now: number): boolean {
  return last.number > 0 && (stopped || last.number === CHECK_INS || now >= ends + CLOSING_TIME);
}

/** Return the time from which the end of a run makes another check-in, or infinity. */
export function nextCheckInAt(followed: FollowedPeriod, now: number): number {
  const { last, madeAt, plan, ends } = followed;
  if (!last.metrics.length || isOver(followed, now)) return Infinity;
  if (last.number === CHECK_INS - 1) return ends;
  return Math.min(madeAt + plan.checkInGaps[last.number - 1], ends);
}

/** Return the marks and the details of the later check-in that is due `now`. */
export function laterCheckIn(followed: FollowedPeriod, now: number): [Marks, CheckIn] {
  const { marks, kind, last } = followed;
  const number = now >= followed.ends ? CHECK_INS : last.number + 1;
  const spanning = followed.changed ? [kind] : [];
  return [
    { due: marks.due, spanning, new: marks.new, checkIn: number, follows: kind },
    { ...last, number },
  ];
}

const yearly = (plan: Plan): number => plan.budget?.epsilon ?? Infinity;
