/**
 * The device's rule, as a state machine with no storage, timer or clock. Start reading here.
 *
 *     A run begins     Make a `Run`, and call `tick`. A new plan is just a run with another plan.
 *     Time passes      Call `tick`, then `seal` what `dueNow` names.
 *     The app records  Call `addValue`, in values.ts.
 *     The run ends     Call `tick`, then `seal` what `dueAtExit` names.
 *     A flush          Call `tick`, then `seal` what `dueAtFlush` names.
 *     After sealing    Randomize each upload, and call `queue`.
 *     An opt-out       Call `erase`, in state.ts, and throw the values away.
 *
 * Only `addValue` and `seal` are given the values, and `seal` lets them decide only what a report
 * says. So whether and when an upload is made, and its marks, can't depend on what was recorded.
 */

import { common } from "../lists.js";
import type { Marks } from "../marks.js";
import type { HeldByName } from "../metrics/metric.js";
import { CLOCK_SLACK, HOUR, periodEnd, periodStart } from "../periods.js";
import type { Plan } from "../plan.js";
import type { CheckIn, Upload } from "../seal.js";
import {
  checkInKey,
  type FollowedPeriod,
  followedIndexes,
  laterCheckIn,
  nextCheckInAt,
} from "./followed.js";
import { periodsSealed } from "./ledger.js";
import { addToOutbox } from "./outbox.js";
import {
  byStart,
  canOpen,
  closePeriod,
  forgetFinished,
  meet,
  type OpenPeriod,
  openPeriod,
  type State,
} from "./state.js";
import {
  countItems,
  coveredBy,
  dropStale,
  isLost,
  newlyUsed,
  useUp,
  type Values,
} from "./values.js";

const SAME_ENDING = 60; // seconds; a run that flushes and then exits has ended only once
// More items than any metric has, so that later records never pass for ones that were lost.
const LOST = 1e6;

/** One run of the app. */
export interface Run {
  plan: Plan;
  /** The index of each segment's value. */
  segments: number[];
  began: number;
  /** A run that goes on seals this many seconds late, so that devices don't all send at once. */
  delay: number;
  /** The key of a period that an earlier run should have sealed. */
  overdue?: string;
  hasFlushed?: boolean;
}

/** Decides a followed period's metrics and tickets. */
export type DrawCheckIn = (plan: Plan, marks: Marks) => CheckIn;

/**
 * Choose a run's delay from a random `fraction` of 1. Do so anew for each upload, because a delay
 * that stayed the same would tell one device's uploads from those of others.
 */
export function delayFor(plan: Plan, fraction: number): number {
  const [shortest, longest] = [plan.early ? 60 : 2, plan.period === "hour" ? HOUR / 12 : HOUR];
  return shortest + fraction * (longest - shortest);
}

/** Note the run's plan, and open the period that holds `now` unless that is open or sealed. */
export function tick(state: State, { plan, segments }: Run, now: number): void {
  meet(state, plan, segments, now);
  forgetFinished(state, now);
  const start = periodStart(plan.period, now);
  if (canOpen(state, plan, start)) openPeriod(state, plan, start, segments);
}

/** Tell whether `tick` would open nothing. Most runs of an app find that it is so. */
export function isUpToDate(state: State, { plan }: Run, now: number): boolean {
  return state.ran === plan.checksum && !canOpen(state, plan, periodStart(plan.period, now));
}

/** Return the time at which a run that goes on next has something to seal, or infinity. */
export function nextDueAt(state: State, run: Run, now: number): number {
  return Math.min(...sealingTimes(state, run, now).map(([, at]) => at));
}

/** Return the keys of the periods and check-ins that a run that goes on should seal by `now`. */
export function dueNow(state: State, run: Run, now: number): string[] {
  return sealingTimes(state, run, now).flatMap(([key, at]) => (at <= now ? [key] : []));
}

/** Return the keys of what to seal as a run ends. Periods that send early are all due. */
export function dueAtExit(state: State, run: Run, now: number): string[] {
  const periods = state.open.filter((each) => each.plan.early || sealsAt(run, each, now) <= now);
  return [...periods.map((each) => each.key), ...checkInsAtExit(state, run, now)];
}

/** Note a flush, and return the keys of what it seals: every open period, and any check-ins. */
export function dueAtFlush(state: State, run: Run, now: number): string[] {
  const checkIns = checkInsAtExit(state, run, now);
  run.hasFlushed = true;
  return [...state.open.map((each) => each.key), ...checkIns];
}

/**
 * Close the open periods and make the check-ins that have these keys, and return the uploads.
 *
 * The caller randomizes each upload. It must save the new state together with the result before it
 * sends anything, or a crash could have one record randomized twice.
 */
export function seal(
  state: State,
  values: Values,
  keys: string[],
  now: number,
  draw: DrawCheckIn,
): Upload[] {
  const uploads: Upload[] = [];
  for (const followed of state.followed) {
    if (keys.includes(checkInKey(followed)) && nextCheckInAt(followed, now) <= now) {
      const { plan, start, segments } = followed;
      const [marks, checkIn] = laterCheckIn(followed, now);
      const held = coverNewItems(followed, values, checkIn, now);
      uploads.push({ plan, start, segments, marks, held, checkIn });
    }
  }
  for (const period of byStart(state.open)) {
    if (keys.includes(period.key)) uploads.push(firstUpload(state, values, period, now, draw));
  }
  forgetFinished(state, now);
  dropStale(values, state);
  return uploads;
}

/** Put an upload in the outbox, once it has been randomized into `body`, in hexadecimal. */
export function queue(state: State, { plan, start }: Upload, body: string): void {
  const number = periodsSealed(state.ledger);
  addToOutbox(state.outbox, { number, start, end: periodEnd(plan.period, start), body });
}

/** Return a period's own upload, which is also the first check-in of each period it follows. */
function firstUpload(
  state: State,
  values: Values,
  period: OpenPeriod,
  now: number,
  draw: DrawCheckIn,
): Upload {
  const { plan, start, segments, marks } = period;
  const held = coveredBy(values, period);
  let checkIn: CheckIn | undefined;
  for (const followed of state.followed.filter((each) => each.openedBy === period.key)) {
    checkIn ??= draw(plan, marks);
    for (const entry of coverNewItems(followed, values, checkIn, now)) held.set(...entry);
  }
  closePeriod(state, period);
  useUp(values, state, period);
  return { plan, start, segments, marks, held, checkIn };
}

/** Note that a check-in is made, and return the new items that it covers. */
function coverNewItems(
  followed: FollowedPeriod,
  values: Values,
  checkIn: CheckIn,
  now: number,
): HeldByName {
  const fresh = newlyUsed(values, followed);
  const [ours, seen] = [followedIndexes(followed), { ...checkIn.seen }];
  for (const at of ours) {
    const metric = followed.plan.metrics[at];
    const covered = (seen[at] ?? 0) + countItems(metric, fresh.get(metric.name));
    seen[at] = isLost(values, followed, at) ? LOST : covered;
  }
  followed.last = { ...checkIn, metrics: common(checkIn.metrics, ours), seen };
  followed.madeAt = now;
  return fresh;
}

/** Return the time at which a run seals an open period, if the run lasts that long. */
function sealsAt(run: Run, period: OpenPeriod, now: number): number {
  run.began = Math.min(run.began, now); // the clock may have gone back
  const isLeftBehind = period.end <= run.began || period.start > now + CLOCK_SLACK;
  if (isLeftBehind || period.key === run.overdue) return now;
  return (period.plan.early ? Math.max(run.began, period.start) : period.end) + run.delay;
}

/** A run that goes on counts as ending after each delay, which is at most an hour. */
function sealingTimes(state: State, run: Run, now: number): (readonly [key: string, at: number])[] {
  const checksInAt = (followed: FollowedPeriod) =>
    Math.max(nextCheckInAt(followed, now), run.began, followed.madeAt) + run.delay;
  return [
    ...state.open.map((each) => [each.key, sealsAt(run, each, now)] as const),
    ...state.followed.map((each) => [checkInKey(each), checksInAt(each)] as const),
  ];
}

/** Only a flush can stand for the run's end. A check-in at its start has none of its records. */
function checkInsAtExit(state: State, run: Run, now: number): string[] {
  const isJustFlushed = ({ madeAt }: FollowedPeriod) =>
    run.hasFlushed && madeAt >= run.began && Math.abs(now - madeAt) < SAME_ENDING;
  return state.followed
    .filter((each) => nextCheckInAt(each, now) <= now && !isJustFlushed(each))
    .map((each) => checkInKey(each));
}
