/** The calendar of periods, in UTC and Unix seconds. */

export type Period = "hour" | "day" | "week" | "month";

export const HOUR = 3600;
export const DAY = 24 * HOUR;
export const PERIODS: readonly Period[] = ["hour", "day", "week", "month"];
/** How far ahead of the collector's clock a device's clock may run. */
export const CLOCK_SLACK = HOUR;
/** An upload covers no record from more than this many calendar months before it. */
export const LONGEST_CARRY = 6;
export const MOST_IN_A_YEAR = { hour: 8760, day: 365, week: 53, month: 12 };
export const MOST_IN_12_MONTHS = { hour: 8784, day: 366, week: 53, month: 12 };

const LENGTHS = { hour: HOUR, day: DAY, week: 7 * DAY };
const A_MONDAY = 4 * DAY;

/** Return the number of the calendar month that holds `at`. January 1970 is 0. */
export function monthNumber(at: number): number {
  const date = new Date(at * 1000);
  return 12 * (date.getUTCFullYear() - 1970) + date.getUTCMonth();
}

/** Return the start of the period that holds the moment `at`. */
export function periodStart(period: Period, at: number): number {
  if (period === "month") return Date.UTC(1970, monthNumber(at)) / 1000;
  return Math.floor((at - A_MONDAY) / LENGTHS[period]) * LENGTHS[period] + A_MONDAY;
}

/** Return the start of the period after the one that begins at `start`. */
export function periodEnd(period: Period, start: number): number {
  return period === "month" ? periodStart(period, start + 31 * DAY) : start + LENGTHS[period];
}

/** Return the number of the period that holds `at`. The first that starts in 1970 is 0. */
export function periodNumber(period: Period, at: number): number {
  if (period === "month") return monthNumber(at);
  return Math.floor(periodStart(period, at) / LENGTHS[period]);
}

/** Count the calendar months that begin after the first moment, up to the second. */
export function monthsBetween(earlier: number, later: number): number {
  return monthNumber(later) - monthNumber(earlier);
}

/** Tell whether a period of the first kind is always a whole number of the second kind. */
export function madeOf(longer: Period, shorter: Period): boolean {
  const inOrder = PERIODS.indexOf(longer) >= PERIODS.indexOf(shorter);
  return inOrder && !(longer === "month" && shorter === "week");
}

/** Return the kinds of period that are made of whole ones of this kind, from itself up. */
export function periodsOver(period: Period): Period[] {
  return PERIODS.filter((longer) => madeOf(longer, period));
}

/** Return each set of periods of which one upload can be a device's first. */
export function firstSets(period: Period): Period[][] {
  const [, ...longerKinds] = periodsOver(period);
  const sets = [[period]];
  for (const longer of longerKinds) {
    const inside = longerKinds.filter((kind) => kind !== longer && madeOf(longer, kind));
    const fitting = sets.filter((set) => inside.every((kind) => set.includes(kind)));
    sets.push(...fitting.map((set) => [...set, longer]));
  }
  return sets;
}
