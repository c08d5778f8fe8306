/** All that decides whether and when a device sends, and with which marks. */

import { common, isSame, sum, without } from "../lists.js";
import { isWithin } from "../loss.js";
import { isAnswer, type Marks } from "../marks.js";
import {
  LONGEST_CARRY,
  monthsBetween,
  PERIODS,
  type Period,
  periodEnd,
  periodStart,
} from "../periods.js";
import type { Plan } from "../plan.js";
import { allows, type Protection } from "../protection.js";
import { type FollowedPeriod, isOver, meetPlan, recordKeys } from "./followed.js";
import { firstPeriods, type History, markUpload, noteRelease } from "./history.js";
import { addToLedger, epsilonSpent, type Ledger, overlaps, type Span } from "./ledger.js";
import type { Outbox } from "./outbox.js";
import { addSpending, charge, mayAnswer, type Spending } from "./spending.js";

const MAX_OPEN = 40; // periods pile up only in an app whose runs are all killed before they seal

/** A period whose upload is yet to be made. Its plan, segments and marks are fixed as it opens. */
export interface OpenPeriod {
  /** Names its records, and is never sent. */
  key: string;
  plan: Plan;
  start: number;
  end: number;
  segments: number[];
  marks: Marks;
  /** The keys of the backlogs that its upload covers too, by their kind of period. */
  takes: Partial<Record<Period, string>>;
}

/**
 * Where records wait for the next upload in which one kind of period is due.
 *
 * A period takes the backlog's key when it opens, and a new backlog begins. The key is gone from
 * the state once that period is sealed. So no record is randomized twice, whatever a crash leaves
 * of the values.
 */
interface Backlog {
  key: string;
  /** The start of the period that took the backlog before this one. */
  since?: number;
  /** Those of the plans that have run since. */
  protections: Protection[];
}

/** It is saved as a whole, so that a ledger entry and its upload are committed together. */
export interface State {
  ledger: Ledger;
  open: OpenPeriod[];
  followed: FollowedPeriod[];
  spending: Spending;
  outbox: Outbox;
  history: History;
  backlogs: Record<Period, Backlog>;
  /** The checksum of the lock that ran last. */
  ran?: string;
  /** Whom that lock named. All that is open or unsent is meant for them. */
  recipient: string;
  /** The app's former names whose ledgers this state has taken on. */
  inherited: string[];
  lastKey: number;
}

/**
 * Return an empty state. A real device gives random numbers for `turn` and `lastKey`, the latter so
 * that values which outlive a lost state match no key of the next.
 */
export function emptyState(isNew: boolean, turn: number, lastKey: number): State {
  const state = {
    ledger: { spans: [], spent: [] },
    spending: { turn, months: [] },
    history: { new: isNew, uncounted: [], changed: [] },
    backlogs: {},
    recipient: "",
    inherited: [],
    lastKey,
  } as unknown as State; // `erase` fills in the rest
  erase(state);
  return state;
}

/** Forget all but the ledger, and what it takes to mark later uploads truly. */
export function erase(state: State): void {
  withdrawAll(state);
  state.ran = undefined;
  for (const kind of PERIODS) state.backlogs[kind] = { key: newKey(state), protections: [] };
}

/** Return the open period that holds `moment`, if there is one. */
export function periodAt(state: State, moment: number): OpenPeriod | undefined {
  return state.open.find((each) => each.start <= moment && moment < each.end);
}

/**
 * Return the key under which a record from `moment` waits for the next upload in which this kind
 * of period is due. That upload's period may be open already.
 */
export function backlogKey(state: State, kind: Period, moment: number): string {
  const [next] = byStart(state.open).filter((each) => each.start > moment && each.takes[kind]);
  return next?.takes[kind] ?? state.backlogs[kind].key;
}

/** Return the periods from the oldest to the newest. */
export const byStart = (periods: OpenPeriod[]): OpenPeriod[] =>
  [...periods].sort((a, b) => a.start - b.start);

/** Return the keys of the backlogs that no period has taken. */
export const backlogKeys = (state: State): string[] =>
  PERIODS.map((kind) => state.backlogs[kind].key);

/** Return the keys of all the records that an open period's upload takes. */
export const takenKeys = (period: OpenPeriod): string[] => [
  ...Object.values(period.takes),
  period.key,
];

/** Return the keys under which values may still wait for an upload. */
export function liveKeys(state: State): string[] {
  const waiting = [...state.open.flatMap(takenKeys), ...state.followed.flatMap(recordKeys)];
  return [...backlogKeys(state), ...waiting];
}

/** Note that the app runs with `plan`, which may differ from the plan that ran last. */
export function meet(state: State, plan: Plan, segments: number[], now: number): void {
  if (state.ran === plan.checksum) return;
  const { protection } = plan;
  // What waits would be sent to the new recipient's collector.
  if (state.recipient && state.recipient !== protection.recipient) withdrawAll(state);
  state.ran = plan.checksum;
  state.recipient = protection.recipient;
  noteRelease(state.history, plan);
  for (const { protections } of Object.values(state.backlogs)) {
    if (!protections.some((each) => isSame(each, protection))) protections.push(protection);
  }
  for (const followed of state.followed) meetPlan(followed, plan);
  const period = periodAt(state, now);
  if (period && !period.plan.early && !allows(protection, period.plan.protection)) {
    moveOrLeaveOut(state, period, plan, segments);
  }
}

/** Tell whether one more answer fits in the plan's `lifetime_epsilon`, beside the open periods. */
export function affords({ ledger, open }: State, plan: Plan): boolean {
  if (plan.lifetimeEpsilon === Infinity) return true;
  const spent = epsilonSpent(ledger) + sum(open.map(costOf));
  return !ledger.damaged && isWithin(spent + plan.epsilon, plan.lifetimeEpsilon);
}

/** Tell whether the period at `start` is affordable, and overlaps none that is open or sealed. */
export function canOpen(state: State, plan: Plan, start: number): boolean {
  return !overlaps(spansOf(state), start, periodEnd(plan.period, start)) && affords(state, plan);
}

/** Open a period: fix its marks, and give it the backlogs that its upload will cover. */
export function openPeriod(
  state: State,
  plan: Plan,
  start: number,
  segments: number[],
  key = newKey(state),
): void {
  forgetFalseBirth(state, start);
  const spans = spansOf(state);
  const first = firstPeriods(state.history, plan, start, spans);
  const partial = first.filter((kind) => !canReport(state.backlogs[kind], plan, kind, start));
  const othersWait = state.open.length + state.outbox.uploads.length > 0;
  const marks = markUpload(state.history, plan, start, spans, partial, othersWait);
  if (marks.due.length && !mayAnswer(state.spending, plan, marks, start)) marks.silent = true;
  if (isAnswer(marks)) charge(state.spending, plan, marks, start);
  const takes: OpenPeriod["takes"] = {};
  // It also takes the kinds that this plan lacks, which an earlier plan may have had.
  for (const kind of without(PERIODS, without(plan.metricPeriods, first))) {
    takes[kind] = state.backlogs[kind].key;
    state.backlogs[kind] = { key: newKey(state), since: start, protections: [plan.protection] };
  }
  const period = { key, plan, start, end: periodEnd(plan.period, start), segments, marks, takes };
  state.open = [...state.open, period].slice(-MAX_OPEN);
  for (const kind of common(plan.followedPeriods, marks.due).sort()) {
    const begins = periodStart(kind, start);
    const ends = periodEnd(kind, begins);
    const last = { number: 0, metrics: [], tickets: {}, seen: {} };
    state.followed.push({
      openedBy: key,
      kind,
      plan,
      start,
      segments,
      marks,
      begins,
      ends,
      last,
      madeAt: 0,
    });
  }
}

/** Forget the followed periods that can have no more check-ins, and their tickets. */
export function forgetFinished(state: State, now: number): void {
  state.followed = state.followed.filter((each) =>
    each.last.number ? !isOver(each, now) : state.open.some(({ key }) => key === each.openedBy),
  );
}

/** Move an open period into the ledger. Throws an error if any of its time is sealed already. */
export function closePeriod(state: State, period: OpenPeriod): void {
  const { start, end } = period;
  if (overlaps(state.ledger.spans, start, end)) throw new Error("the period is already sealed");
  addToLedger(state.ledger, { spans: [[start, end]], spent: [[costOf(period), 1]] });
  state.open = without(state.open, [period]);
}

/** Take on the ledger and the unsent uploads that the app had under a former `name`. */
export function inherit(state: State, name: string, former: State): void {
  state.outbox.uploads.push(...former.outbox.uploads);
  state.recipient = former.recipient || state.recipient;
  state.ran = undefined;
  if (!spansOf(state).length) {
    state.history = former.history;
    state.spending.turn = former.spending.turn;
  }
  addSpending(state.spending, former.spending);
  addToLedger(state.ledger, former.ledger);
  state.open = state.open.filter(({ start, end }) => !overlaps(state.ledger.spans, start, end));
  state.inherited.push(name, ...former.inherited);
}

function withdrawAll(state: State): void {
  state.open = [];
  state.followed = [];
  state.outbox = { uploads: [], failures: 0 };
}

/**
 * Tell whether the upload at `start` can cover all that it should of one kind's backlog. A followed
 * metric needs no backlog.
 *
 * It can't if a plan with better protection has run, or if the clock was ahead for a while, so that
 * an upload from the near future has used up recent records. Neither depends on a value.
 */
function canReport(backlog: Backlog, plan: Plan, kind: Period, start: number): boolean {
  if (!plan.metrics.some((metric) => metric.period === kind && metric.mechanism)) return true;
  const { since = start, protections } = backlog;
  if (start < since && monthsBetween(start, since) <= LONGEST_CARRY) return false;
  return protections.every((each) => allows(each, plan.protection));
}

/**
 * Deal with an open period that is meant to cover all that happens in it, but may not carry what
 * `plan` records. The period moves to `plan` if its records may, and otherwise is left out.
 */
function moveOrLeaveOut(state: State, period: OpenPeriod, plan: Plan, segments: number[]): void {
  state.open = without(state.open, [period]);
  const mayMove = allows(period.plan.protection, plan.protection);
  if (mayMove && period.plan.period === plan.period && affords(state, plan)) {
    openPeriod(state, plan, period.start, segments, period.key);
  } else {
    addToLedger(state.ledger, { spans: [[period.start, period.end]], spent: [] });
  }
}

/**
 * Withdraw the uploads of a device that no collector has counted, if its clock has since leapt so
 * far that they can't be of its real first days. The device is then new again.
 */
function forgetFalseBirth(state: State, start: number): void {
  const { born = start, unconfirmed, uncounted } = state.history;
  const months = monthsBetween(born, start);
  if (unconfirmed && (months < 0 || months > LONGEST_CARRY)) {
    withdrawAll(state);
    uncounted.push(...state.ledger.spans.filter(([low]) => low > start));
  }
}

const costOf = ({ marks, plan }: OpenPeriod): number => (isAnswer(marks) ? plan.epsilon : 0);

const spansOf = (state: State): Span[] => [
  ...state.ledger.spans,
  ...state.open.map(({ start, end }): Span => [start, end]),
];

const newKey = (state: State): string => (++state.lastKey).toString(16);
