/** A plan: the checked contents of a lock. One that loses more than its epsilon can't be made. */

import { checksum } from "./bytes.js";
import { parseLock } from "./canonical.js";
import { Fields, isInteger, isName } from "./fields.js";
import { common, sum } from "./lists.js";
import { type Fraction, oddsAreWithin } from "./loss.js";
import { readMetrics } from "./metrics/index.js";
import type { Metric } from "./metrics/metric.js";
import { DAY, firstSets, MOST_IN_12_MONTHS, PERIODS, type Period } from "./periods.js";
import type { Protection } from "./protection.js";
import { readSegments, type Segment } from "./segments.js";

export const FORMAT = 3;
const KEYS = `format app label period epsilon lifetime_epsilon min_crowd segments metrics draws send
  count_devices formerly recipient privacy_url yearly_epsilon check_in_gaps`.split(/\s+/);

/** An upload carries `count` metrics. `tickets` are by the metric's index, 0 if it is not due. */
export interface Draw {
  count: number;
  tickets: number[];
}

export interface YearlyBudget {
  /** The most that any twelve calendar months in a row may cost. */
  epsilon: number;
  /** The most periods in which a device answers in those months. */
  answers: number;
  /** Whether a new device always answers for its first period. */
  newAnswer: boolean;
  /** Apart from that, a device answers in one period out of this many. */
  every: number;
}

export interface Plan {
  canonical: string;
  /** Tells the locks on one device apart, without the slower SHA-256. */
  checksum: string;
  /** The name that uploads give the plan, in hexadecimal. Whoever seals must fill it in. */
  digest?: string;
  app: string;
  formerly: string[];
  label: string;
  /** Plans with one label are one release. */
  release: string;
  privacyUrl: string;
  period: Period;
  early: boolean;
  countDevices: boolean;
  epsilon: number;
  /** Infinity if there is no limit. */
  lifetimeEpsilon: number;
  protection: Protection;
  minCrowd: number;
  segments: Segment[];
  metrics: Metric[];
  named: Map<string, Metric>;
  metricPeriods: Period[];
  followedPeriods: Period[];
  /** By the periods that are due, from the shortest, joined with commas. */
  draws: Map<string, Draw>;
  /** The least seconds before check-ins 2 to 7. */
  checkInGaps: number[];
  budget?: YearlyBudget;
}

/** Read a lock, from its text, bytes or parsed JSON. Throws an error that names what is wrong. */
export function readPlan(given: unknown): Plan {
  const [contents, canonical] = parseLock(given);
  const lock = new Fields(contents);
  const format = lock.integer("format", 1, 2 ** 31);
  lock.check(format === FORMAT, "format", `this SDK obeys format ${FORMAT} only, not ${format}`);
  lock.check(!lock.has("secure"), "secure", "this SDK has local mode only");
  lock.allowOnly(KEYS);
  const app = lock.name("app");
  const formerly = lock.has("formerly") ? lock.items("formerly", 0, 20, isName) : [];
  lock.check(!formerly.includes(app), "formerly", "lists the present name");
  const period = lock.oneOf("period", PERIODS);
  const early = lock.oneOf("send", ["after", "early"], "after") === "early";
  const countDevices = lock.boolean("count_devices");
  lock.check(early || !countDevices, "count_devices", "needs early sending");
  const epsilon = lock.number("epsilon", 0.05, 20);
  const metrics = readMetrics(lock, period, early);
  const metricPeriods = periodsOf(metrics);
  const followedPeriods = periodsOf(metrics.filter((metric) => metric.token));
  const [label, identity] = [lock.text("label", 64), checksum(canonical)];
  const plan: Plan = {
    canonical,
    checksum: identity,
    app,
    formerly,
    label,
    release: label || identity,
    privacyUrl: lock.text("privacy_url", 200),
    period,
    early,
    countDevices,
    epsilon,
    lifetimeEpsilon: lock.has("lifetime_epsilon")
      ? lock.number("lifetime_epsilon", epsilon)
      : Infinity,
    protection: { epsilon, recipient: lock.text("recipient", 100) },
    minCrowd: lock.integer("min_crowd", 0, 1e9),
    segments: readSegments(lock),
    metrics,
    named: new Map(metrics.map((metric) => [metric.name, metric])),
    metricPeriods,
    followedPeriods,
    draws: readDraws(lock, period, metrics, epsilon),
    checkInGaps: readGaps(lock, followedPeriods.length > 0),
  };
  return lock.has("yearly_epsilon") ? { ...plan, budget: readBudget(lock, plan) } : plan;
}

const periodsOf = (metrics: Metric[]): Period[] =>
  PERIODS.filter((period) => metrics.some((metric) => metric.period === period));

function readDraws(lock: Fields, period: Period, metrics: Metric[], epsilon: number) {
  const possible = new Set(
    firstSets(period).map((first) => `${common(first, periodsOf(metrics))}`),
  );
  possible.delete("");
  const draws = new Map<string, Draw>();
  for (const table of lock.children("draws")) {
    table.allowOnly(["due", "metrics_per_upload", "tickets"]);
    const listed = table.items("due");
    const due = PERIODS.filter((kind) => listed.includes(kind));
    const isNew = due.length === listed.length && possible.delete(`${due}`);
    table.check(isNew, "due", "is repeated, or can't be due");
    const sent = metrics.filter((each) => due.includes(each.period) && oddsOf(each));
    const given = table.child("tickets");
    given.allowOnly(sent.map((each) => each.name));
    const tickets = metrics.map((m) => (sent.includes(m) ? given.integer(m.name, 1, 1e9) : 0));
    const count = table.integer("metrics_per_upload", 1, sent.length);
    // An upload holds `count` independent reports, which are drawn without a look at any value.
    // So its loss is at most the sum of that many of the largest losses.
    const isKept = oddsAreWithin(sent.map(oddsOf) as Fraction[], count, epsilon);
    lock.check(isKept, "epsilon", "the mechanisms lose more than this");
    const canDraw = sum(tickets) % count === 0 && Math.max(...tickets) * count <= sum(tickets);
    lock.check(canDraw, "metrics", "the tickets can't draw distinct metrics");
    draws.set(`${due}`, { count, tickets });
  }
  lock.check(!possible.size, "draws", "lacks a set of periods that can be due");
  return draws;
}

/** Return the odds of a metric's reports, or nothing if it has none of its own. */
export const oddsOf = (metric: Metric): Fraction | undefined =>
  (metric.token ?? metric.mechanism)?.odds;

function readGaps(lock: Fields, isNeeded: boolean): number[] {
  const key = "check_in_gaps";
  lock.check(isNeeded || !lock.has(key), key, "no metric is followed");
  return isNeeded ? lock.list(key, 6, 6, (gap) => isInteger(gap, 0, 31 * DAY)) : [];
}

/**
 * Twelve months hold P periods and allow N answers. A device that answers in one period of each G
 * gives at most ceil(P / G) answers in them. If its first period is always answered too, it gives
 * at most 1 + ceil((P - 1) / G). G is the least number for which that is no more than N.
 */
function readBudget(lock: Fields, plan: Plan): YearlyBudget {
  const key = "yearly_epsilon";
  const epsilon = lock.number(key, plan.epsilon, 1e6);
  lock.check(plan.metricPeriods.length === 1, key, "needs all metrics to have one period");
  const periods = MOST_IN_12_MONTHS[plan.metricPeriods[0]];
  const answers = Math.min(Math.floor(+(epsilon / plan.epsilon).toFixed(9)), periods);
  const newAnswer = plan.countDevices && answers >= 2;
  const every = Math.ceil((periods - Number(newAnswer)) / (answers - Number(newAnswer)));
  return { epsilon, answers, newAnswer, every };
}
