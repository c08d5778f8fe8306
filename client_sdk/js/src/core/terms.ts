/** The terms of a plan: what a user's yes agrees to. */

import { common, sum, without } from "./lists.js";
import { exceeds } from "./loss.js";
import { OTHER } from "./metrics/metric.js";
import { MOST_IN_A_YEAR, madeOf, type Period, periodsOver } from "./periods.js";
import type { Plan } from "./plan.js";
import { allows, type Protection } from "./protection.js";

const MOST_AGREED = 20; // more than the versions of one app that anyone has installed

export interface Terms {
  protection: Protection;
  /** The epsilon of a year. */
  year: number;
  /** The epsilon for life, or null for no limit. */
  life: number | null;
  /** The facts that are sent in the clear. They are saved with a yes, so never reword one. */
  clear: string[];
}

/** Return the terms that a yes to `plan` agrees to. */
export function termsOf(plan: Plan): Terms {
  const year = plan.budget?.epsilon ?? spendingUploads(plan, MOST_IN_A_YEAR) * plan.epsilon;
  return {
    protection: plan.protection,
    year: Math.min(year, plan.lifetimeEpsilon),
    life: Number.isFinite(plan.lifetimeEpsilon) ? plan.lifetimeEpsilon : null,
    clear: clearFacts(plan),
  };
}

/** Return why none of a user's yeses covers these terms, or nothing if one does. */
export function objection(terms: Terms, agreed: Terms[]): string | undefined {
  const [wider] = agreed
    .map((each) => widerThan(terms, each))
    .reverse()
    .sort((one, other) => one.length - other.length);
  return wider.length ? `the user agreed to narrower terms (${wider.join("; ")})` : undefined;
}

/**
 * Return a user's yeses after a yes to these terms. Those that it doesn't cover are kept, so that
 * two installed versions of an app don't ask by turns.
 */
export function withYes(terms: Terms, agreed: Terms[]): Terms[] {
  return [...agreed.filter((each) => widerThan(each, terms).length), terms].slice(-MOST_AGREED);
}

/**
 * Return the most uploads that can spend privacy in a time with so many periods of each kind. One
 * that is due each day covers the first uploads of weeks and months.
 */
export function spendingUploads(plan: Plan, periods: Record<Period, number>): number {
  const own = plan.metricPeriods;
  const shortest = own.filter(
    (kind) => !own.some((other) => other !== kind && madeOf(kind, other)),
  );
  return Math.min(sum(shortest.map((kind) => periods[kind])), periods[plan.period]);
}

/** Say in plain words each way in which the terms go beyond those that were agreed to. */
function widerThan(terms: Terms, agreed: Terms): string[] {
  const [ours, theirs] = [terms.protection, agreed.protection];
  return [
    exceeds(ours.epsilon, theirs.epsilon) &&
      `the loss for one upload rises from ${theirs.epsilon} to ${ours.epsilon}`,
    exceeds(terms.year, agreed.year) &&
      `the loss for a year rises from ${agreed.year} to ${terms.year}`,
    exceeds(terms.life ?? Infinity, agreed.life ?? Infinity) &&
      `the loss for life is no longer limited to ${agreed.life}`,
    ...without(terms.clear, agreed.clear).map((fact) => `it tells ${fact}`),
    !allows(theirs, { ...ours, epsilon: 0 }) && `it no longer goes to ${theirs.recipient}`,
  ].filter((reason) => reason !== false);
}

/** Return the longer periods of which an upload tells whether it is the device's first. */
export function toldFirsts(plan: Plan): Period[] {
  const [, ...longer] = periodsOver(plan.period);
  return plan.countDevices ? longer : common(longer, plan.metricPeriods);
}

function clearFacts(plan: Plan): string[] {
  return [
    ...periodsOver(plan.period).map((period) => `in which ${period}s the app ran`),
    ...plan.segments.flatMap(({ name, values }) =>
      without(values, [OTHER]).map((value) => `whether ${name} is ${value}`),
    ),
    plan.early && "when a first run ended, and whether the release changed",
    ...toldFirsts(plan).map((period) => `which upload is a ${period}'s first`),
    plan.countDevices && "whether the device is new, and its age in months",
    (plan.budget?.every ?? 1) > 1 && "in which periods the device answers",
    ...plan.followedPeriods.map((period) => `when up to eight runs in a ${period} ended`),
  ].filter((fact) => fact !== false);
}
