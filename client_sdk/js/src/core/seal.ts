/** Sealing: held values become an upload. Nothing else decides what leaves a device. */

import { type Bytes, fromHex, packArray, packBytes, packInteger, packMap } from "./bytes.js";
import { type Below, systematic } from "./draw.js";
import { isAnswer, type Marks, marksCode } from "./marks.js";
import type { HeldByName } from "./metrics/metric.js";
import { FORMAT, type Plan } from "./plan.js";

/** What a device must know, beside its new items, to make the reports of one check-in. */
export interface CheckIn {
  number: number;
  /** The indexes of the metrics that the upload carries. They are drawn once for the period. */
  metrics: number[];
  /** The secret ticket of each followed metric among them, by its index. */
  tickets: Record<number, number>;
  /** How many distinct items of each the earlier check-ins covered. */
  seen: Record<number, number>;
}

/** An upload before it is randomized. Of a followed metric, `held` has only the new items. */
export interface Upload {
  plan: Plan;
  start: number;
  segments: number[];
  marks: Marks;
  held: HeldByName;
  checkIn?: CheckIn;
}

/** Draw the metrics that a device answers in a period, and their tickets. It is given no value. */
export function drawFirstCheckIn(plan: Plan, marks: Marks, below: Below): CheckIn {
  const checkIn: CheckIn = {
    number: 1,
    metrics: drawMetrics(plan, marks, below),
    tickets: {},
    seen: {},
  };
  for (const at of checkIn.metrics) {
    const { token } = plan.metrics[at];
    if (token) checkIn.tickets[at] = token.drawTicket(below);
  }
  return checkIn;
}

/** Randomize an upload, and return its bytes under this `id`. Each call spends epsilon anew. */
export function sealUpload(upload: Upload, id: Bytes, below: Below): Bytes {
  const { plan, marks, checkIn } = upload;
  const carried = checkIn?.metrics ?? drawMetrics(plan, marks, below);
  return packArray([
    packInteger(FORMAT),
    packBytes(fromHex(plan.digest as string)),
    packBytes(id),
    packInteger(upload.start),
    packArray(upload.segments.map(packInteger)),
    packMap(carried.map((at) => [...packInteger(at), ...packBytes(report(upload, at, below))])),
    packInteger(marksCode(marks)),
  ]);
}

function drawMetrics(plan: Plan, marks: Marks, below: Below): number[] {
  const draw = plan.draws.get(`${marks.due}`);
  return draw && isAnswer(marks) ? systematic(draw.tickets, draw.count, below) : [];
}

function report({ plan, held, checkIn }: Upload, at: number, below: Below): Bytes {
  const { name, symbols, valueIn, token, mechanism } = plan.metrics[at];
  const heldSymbols = symbols(held.get(name) ?? valueIn?.(held), below);
  if (mechanism) return mechanism.report(heldSymbols, below);
  if (!token || !checkIn) throw new Error(`${name} has no ticket`);
  const seen = checkIn.seen[at] ?? 0;
  return token.tell(checkIn.tickets[at], checkIn.number, seen, heldSymbols, below);
}
