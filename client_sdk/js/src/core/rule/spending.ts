/** What a device has spent in each calendar month, and whether it may answer in a period. */

import { range, sum } from "../lists.js";
import { isWithin } from "../loss.js";
import type { Marks } from "../marks.js";
import { monthNumber, periodNumber, periodStart } from "../periods.js";
import type { Plan } from "../plan.js";

type Charge = [month: number, isBudgeted: boolean, epsilon: number];

/** An answer is charged in full when its period opens, and nothing is ever refunded. */
export interface Spending {
  /**
   * Decides in which periods the device answers. It is a random number, drawn once, so it depends
   * neither on the device's age nor on how often it runs.
   */
  turn: number;
  /**
   * Only what was spent under a `yearly_epsilon` is budgeted, or an app's move to a budget would
   * silence its regular users for a year.
   */
  months: Charge[];
  /** The month in which the state was found damaged. Anything may have been spent up to then. */
  lostIn?: number;
}

/**
 * Tell whether the upload with these marks is an answer. It must be the device's turn, and every
 * twelve months that the answer falls in must stay within the plan's budget.
 */
export function mayAnswer(spending: Spending, plan: Plan, marks: Marks, start: number): boolean {
  const { budget } = plan;
  if (!budget) return true;
  const isTurn = marks.due.every(
    (kind) => (periodNumber(kind, start) - spending.turn) % budget.every === 0,
  );
  if (!isTurn && !(marks.new && budget.newAnswer)) return false;
  const month = chargedMonth(marks, start);
  if (month < (spending.lostIn ?? -Infinity) + 12) return false;
  const budgeted = spending.months.filter(([, isBudgeted]) => isBudgeted);
  // Later months count too, since the clock may have gone back.
  return range(12).every((later) =>
    isWithin(spentInYear(budgeted, month + later) + plan.epsilon, budget.epsilon),
  );
}

/** Charge an answer to the month in which its period starts. */
export function charge(spending: Spending, plan: Plan, marks: Marks, start: number): void {
  addCharge(spending, [chargedMonth(marks, start), Boolean(plan.budget), plan.epsilon]);
}

/** Have a device take on what the app spent under a former name. */
export function addSpending(spending: Spending, other: Spending): void {
  for (const row of other.months) addCharge(spending, [...row]);
  if ((other.lostIn ?? -Infinity) > (spending.lostIn ?? -Infinity)) spending.lostIn = other.lostIn;
}

/** Add up the charges of the month `last` and the eleven before it. */
export function spentInYear(charges: Charge[], last: number): number {
  return sum(charges.map(([month, , cost]) => (month > last - 12 && month <= last ? cost : 0)));
}

function addCharge(spending: Spending, added: Charge): void {
  const row = spending.months.find((each) => each[0] === added[0] && each[1] === added[1]);
  if (row) row[2] += added[2];
  else spending.months.push(added);
}

const chargedMonth = (marks: Marks, start: number): number =>
  monthNumber(Math.max(...marks.due.map((kind) => periodStart(kind, start))));
