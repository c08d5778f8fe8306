/** The raw values on a device: records that wait for an upload, and sticky settings. */

import type { Below } from "../draw.js";
import { isSame, without } from "../lists.js";
import type { HeldByName, Metric } from "../metrics/metric.js";
import { DAY, LONGEST_CARRY, monthsBetween, type Period, periodStart } from "../periods.js";
import type { Plan } from "../plan.js";
import { allows, naming, type Protection } from "../protection.js";
import { checkInKey, type FollowedPeriod, followedIndexes, recordKeys } from "./followed.js";
import { backlogKey, liveKeys, type OpenPeriod, periodAt, type State, takenKeys } from "./state.js";

/** A value that an upload could not carry waits this long for a version of the app that can. */
const KEPT_UNUSED = 62 * DAY;
/** The key of each sticky metric's present value. */
export const SETTINGS = "settings";

/** What one or more records of a metric add up to, with all that is needed to send it later. */
interface Entry {
  /** Where it waits: the key of an open period, a check-in or a backlog, or `SETTINGS`. */
  key: string;
  /** A plan takes the entry only for a metric with the same name and meaning. */
  name: string;
  meaning: string;
  /** What the records were made under. They are never sent under anything worse. */
  protection: Protection;
  /** The start of the month in which they were made. For a setting, that of the metric's period. */
  start: number;
  /** It is missing for a setting that had no value yet. */
  held?: unknown;
  /** The kind of backlog in which it waits if its upload can't carry it, if any. */
  carriedIn?: Period;
  /** The start of the first period whose upload could not carry it, if there was one. */
  unusedSince?: number;
}

/**
 * Both lists are in the order in which their entries were last changed.
 *
 * Several versions of an app may share these. So an entry stays as it was recorded until an upload
 * uses it, and a plan never erases what it merely doesn't know. If a setting changes after an open
 * period has ended, the value that the period ended with is kept too, under the period's key.
 */
export interface Values {
  records: Entry[];
  settings: Entry[];
}

export const noValues = (): Values => ({ records: [], settings: [] });

/**
 * Keep a value that was recorded at `moment` under `plan`. This changes nothing but `values`.
 *
 * It goes to the open period of that moment, as far as that period's upload can carry it. The rest
 * waits in a backlog if `plan` sends early, and is otherwise dropped.
 */
export function addValue(
  values: Values,
  state: State,
  plan: Plan,
  metric: Metric,
  held: unknown,
  moment: number,
): void {
  const { name, meaning, sticky, token } = metric;
  const start = periodStart(sticky ? metric.period : "month", moment);
  const entry: Entry = { key: SETTINGS, name, meaning, protection: plan.protection, start, held };
  if (sticky) {
    changeSetting(values, state, metric, entry, moment);
    return;
  }
  // A followed record is carried into a later period only as a part of a joint.
  const isJoined = plan.metrics.some((each) => each.parts?.includes(name));
  if (follow(values, state, entry, moment) && !isJoined) return;
  if (plan.early && (isJoined || !token)) entry.carriedIn = metric.period;
  const period = periodAt(state, moment);
  if (period && isLeftOut(entry, period)) return;
  const target = period && dueMetric(entry, period);
  if (target) {
    const [taken, rest] = target.adopt(held);
    addRecord(values, target, { ...entry, key: period.key, held: taken });
    entry.held = rest;
  }
  if (entry.carriedIn) {
    addRecord(values, metric, { ...entry, key: backlogKey(state, entry.carriedIn, moment) });
  }
}

/** Return what an open period's upload covers, but for the followed metrics. */
export function coveredBy(values: Values, period: OpenPeriod): HeldByName {
  const held: HeldByName = new Map();
  const carried = under(values.records, Object.values(period.takes));
  for (const entry of [...carried, ...under(values.records, [period.key])]) {
    mergeInto(held, coveringMetric(entry, period), entry);
  }
  const settings = [SETTINGS, period.key].flatMap((key) => under(values.settings, [key]));
  for (const entry of new Map(settings.map((each) => [each.name, each])).values()) {
    const metric = dueMetric(entry, period);
    if (metric?.sticky) mergeInto(held, metric, entry);
  }
  // A joint of a followed metric reads the records since the last upload, as any joint does, and
  // not the items of the first check-in. So its value is worked out here.
  const { metrics, named } = period.plan;
  for (const { name, parts, valueIn } of metrics) {
    if (parts?.some((part) => named.get(part)?.token)) held.set(name, valueIn?.(held));
  }
  return new Map([...held].filter(([name]) => !named.get(name)?.token));
}

/**
 * Return what the next check-in of a followed period covers.
 *
 * Once a metric's records are lost, new items can't be told from old ones, so the device acts as if
 * it had recorded nothing more.
 */
export function newlyUsed(values: Values, followed: FollowedPeriod): HeldByName {
  const { plan } = followed;
  const earlier = waiting(values, recordKeys(followed).slice(0, -1), plan);
  const latest = waiting(values, [checkInKey(followed)], plan);
  const fresh: HeldByName = new Map();
  for (const at of followedIndexes(followed)) {
    const metric = plan.metrics[at];
    const [before, since] = [earlier.get(metric.name), latest.get(metric.name)];
    const added = since && !isLost(values, followed, at) && metric.newlyUsed?.(since, before);
    if (added) fresh.set(metric.name, added);
  }
  return fresh;
}

/** Tell whether a metric's records don't hold as many items as the earlier check-ins covered. */
export function isLost(values: Values, followed: FollowedPeriod, at: number): boolean {
  const { plan, last } = followed;
  const earlier = waiting(values, recordKeys(followed).slice(0, -1), plan);
  return countItems(plan.metrics[at], earlier.get(plan.metrics[at].name)) !== (last.seen[at] ?? 0);
}

/** Count the items in a followed metric's held value. That takes no random draw. */
export const countItems = (metric: Metric, held: unknown): number =>
  metric.symbols(held, noDraw).length;

const noDraw: Below = () => 0n;

/** Return what waits under these keys, as far as `plan` may send it. */
export function waiting(values: Values, keys: string[], plan: Plan): HeldByName {
  const held: HeldByName = new Map();
  for (const entry of under([...values.records, ...values.settings], keys)) {
    mergeInto(held, metricIn(entry, plan), entry);
  }
  return held;
}

/**
 * Erase the records that a period's upload covered or left out, and move the others to a backlog.
 * Those that were left out must go, or the next report would cover two periods.
 */
export function useUp(values: Values, state: State, period: OpenPeriod): void {
  for (const entry of [...values.records, ...values.settings]) {
    entry.protection = naming(entry.protection, period.plan.protection.recipient);
  }
  values.records = values.records.flatMap((entry) => {
    if (!takenKeys(period).includes(entry.key)) return [entry];
    const metric = coveringMetric(entry, period);
    const held = metric ? metric.adopt(entry.held)[1] : entry.held;
    if (held === undefined || !entry.carriedIn || isLeftOut(entry, period)) return [];
    const key = backlogKey(state, entry.carriedIn, period.start);
    return passedOver({ ...entry, key, held }, period);
  });
  // A setting stays for as long as a plan can send it.
  values.settings = values.settings.flatMap((entry) =>
    metricIn(entry, period.plan)?.sticky
      ? [{ ...entry, unusedSince: undefined }]
      : passedOver(entry, period),
  );
}

/** Erase what waits under a key that the state has no more, such as that of a sealed period. */
export function dropStale(values: Values, state: State): void {
  const keys = liveKeys(state);
  values.records = under(values.records, keys);
  values.settings = under(values.settings, [SETTINGS, ...keys]);
}

/** Keep a record for the next check-in of a period that follows its metric, if one does. */
function follow(values: Values, state: State, entry: Entry, moment: number): boolean {
  for (const followed of state.followed) {
    const metric = metricIn(entry, followed.plan);
    const isOpen = followed.begins <= moment && moment < followed.ends && !followed.stopped;
    if (isOpen && metric?.token && metric.period === followed.kind) {
      const [held] = metric.adopt(entry.held);
      addRecord(values, metric, { ...entry, key: checkInKey(followed), held });
      return true;
    }
  }
  return false;
}

/** Add a record, if it holds anything, to the entry that differs from it only in its value. */
function addRecord(values: Values, metric: Metric, entry: Entry): void {
  if (entry.held === undefined) return;
  const old = values.records.find(
    (each) => isAlike(each, entry) && isSame(each.protection, entry.protection),
  );
  if (old) entry.held = metric.merge(old.held, entry.held);
  values.records = [...values.records.filter((each) => each !== old), entry];
}

/** Combine a setting with its records of the same period, or replace an older value. */
function changeSetting(values: Values, state: State, metric: Metric, entry: Entry, moment: number) {
  const own = values.settings.filter((each) => each.name === entry.name);
  const old = under(own, [SETTINGS])[0] ?? { ...entry, held: undefined };
  if (old.held !== undefined && isAlike(old, entry) && allows(old.protection, entry.protection)) {
    entry.held = metric.merge(old.held, entry.held);
  }
  const ended = state.open.filter((period) => period.end <= moment);
  const atTheirEnds = ended.map(({ key }) => under(own, [key])[0] ?? { ...old, key });
  values.settings = [...without(values.settings, own), ...atTheirEnds, entry];
}

/** Return an entry that an upload left behind, or nothing if it has waited long enough. */
function passedOver(entry: Entry, { start }: OpenPeriod): Entry[] {
  const { unusedSince = start } = entry;
  return Math.abs(start - unusedSince) <= KEPT_UNUSED ? [{ ...entry, unusedSince }] : [];
}

const under = (entries: Entry[], keys: string[]): Entry[] =>
  entries.filter((entry) => keys.includes(entry.key));

/** Tell whether two entries are of one metric and one time, and wait in the same place. */
const isAlike = (one: Entry, other: Entry): boolean =>
  (["name", "key", "start", "carriedIn", "meaning"] as const).every((k) => one[k] === other[k]);

/** Return the metric of `plan` that may send this entry, if there is one. */
function metricIn(entry: Entry, plan: Plan): Metric | undefined {
  const metric = plan.named.get(entry.name);
  const maySend = metric?.meaning === entry.meaning && allows(entry.protection, plan.protection);
  return maySend ? metric : undefined;
}

function dueMetric(entry: Entry, period: OpenPeriod): Metric | undefined {
  const metric = metricIn(entry, period.plan);
  return metric && period.marks.due.includes(metric.period) ? metric : undefined;
}

const coveringMetric = (entry: Entry, period: OpenPeriod): Metric | undefined =>
  isInReach(entry, period) ? dueMetric(entry, period) : undefined;

/** Tell whether a record belongs to a report that the period's upload leaves out. */
function isLeftOut(entry: Entry, period: OpenPeriod): boolean {
  const kind = period.plan.named.get(entry.name)?.period;
  if (!kind || period.marks.due.includes(kind)) return false;
  return kind in period.takes && isInReach(entry, period);
}

/**
 * Tell whether a record is neither from a period's future nor from long before it. An upload covers
 * no others, so a run with a clock that is years wrong uses up nothing that a real upload needs.
 */
const isInReach = (entry: Entry, period: OpenPeriod): boolean =>
  entry.start < period.end && monthsBetween(entry.start, period.start) <= LONGEST_CARRY;

function mergeInto(held: HeldByName, metric: Metric | undefined, entry: Entry): void {
  if (!metric || entry.held === undefined) return;
  const [[later], earlier] = [metric.adopt(entry.held), held.get(metric.name)];
  if (later === undefined) return;
  held.set(metric.name, earlier === undefined ? later : metric.merge(earlier, later));
}
