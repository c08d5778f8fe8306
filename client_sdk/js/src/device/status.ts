/** What a device holds and has spent. */

import { optimalEpsilon } from "../core/composition.js";
import type { HeldByName } from "../core/metrics/metric.js";
import { monthNumber } from "../core/periods.js";
import type { Plan } from "../core/plan.js";
import { epsilonSpent, periodsSealed } from "../core/rule/ledger.js";
import { spentInYear } from "../core/rule/spending.js";
import { backlogKeys, periodAt, type State } from "../core/rule/state.js";
import { coveredBy, newlyUsed, SETTINGS, type Values, waiting } from "../core/rule/values.js";
import type { Answer } from "./consent.js";

type Shown = Record<string, unknown>;

/** A span of time, in ISO 8601. */
export interface Span {
  start: string;
  end: string;
}

export interface Status {
  consent: Answer;
  /** The user is unasked or agreed to narrower terms, and an opt-in would count. */
  shouldAsk: boolean;
  enabled: boolean;
  offBecause: string | null;
  /** The values that wait to be sealed, by metric. */
  recorded: Shown;
  /** Those of them that are kept for a later upload. */
  carried: Shown;
  /** The segments that count as `other`, with what was given for each. */
  otherSegments: Record<string, string | null>;
  openPeriods: (Span & { segments: Record<string, string>; values: Shown })[];
  /** Each unsent upload, with its exact bytes in hexadecimal. */
  waiting: (Span & { body: string })[];
  periodsSealed: number;
  epsilonSpent: number;
  /** What was charged to this calendar month and the eleven before it. */
  epsilonThisYear: number;
  /** What is spent by optimal composition, at `delta`. */
  epsilonAtDelta: number;
  delta: number;
  ledgerDamaged: boolean;
  stateDir: string | null;
  lastError: string | null;
}

/** Return the part of a status that comes from the ledger and the outbox. */
export function spendingOf({ ledger, outbox, spending }: State, now: number, delta: number) {
  return {
    waiting: outbox.uploads.map((upload) => ({ ...spanOf(upload), body: upload.body })),
    periodsSealed: periodsSealed(ledger),
    epsilonSpent: epsilonSpent(ledger),
    epsilonThisYear: spentInYear(spending.months, monthNumber(now)),
    epsilonAtDelta: optimalEpsilon(ledger.spent, delta),
    delta,
    ledgerDamaged: Boolean(ledger.damaged),
  };
}

/** Return the part of a status that shows the raw values. */
export function contentsOf(state: State, values: Values, plan: Plan, now: number) {
  let recorded: Shown = {};
  const openPeriods = state.open.map((period) => {
    const followed = state.followed.filter((each) => each.openedBy === period.key);
    const held = [coveredBy(values, period), ...followed.map((each) => newlyUsed(values, each))];
    const own: Shown = Object.assign({}, ...held.map((each) => shown(period.plan, each)));
    if (period === periodAt(state, now)) recorded = own;
    const segments = period.plan.segments.map((it, at) => [
      it.name,
      it.values[period.segments[at]],
    ]);
    return { ...spanOf(period), segments: Object.fromEntries(segments), values: own };
  });
  const settings = plan.early ? [...waiting(values, [SETTINGS], plan)] : [];
  const later = new Map([
    ...waiting(values, backlogKeys(state), plan),
    ...settings.filter(([name]) => !Object.hasOwn(recorded, name)),
  ]);
  const carried = shown(plan, later);
  for (const followed of state.followed.filter((each) => each.last.number)) {
    Object.assign(carried, shown(followed.plan, newlyUsed(values, followed)));
  }
  return { recorded: { ...carried, ...recorded }, carried, openPeriods };
}

const shown = (plan: Plan, held: HeldByName): Shown =>
  Object.fromEntries(
    plan.metrics
      .filter((metric) => held.has(metric.name) && !metric.parts)
      .map((metric) => [metric.name, metric.shown(held.get(metric.name))]),
  );

const spanOf = (span: { start: number; end: number }): Span => ({
  start: isoTime(span.start),
  end: isoTime(span.end),
});

const isoTime = (at: number) => new Date(at * 1000).toISOString().replace(".000", "");
