/**
 * Makes uploads with the system's randomness, for the audit in tests/javascript. It reads one job
 * from each line of its input, and writes a line with a list of uploads for each repetition.
 */

import { createInterface } from "node:readline";
import { toHex } from "../src/core/bytes.js";
import { drawIndex, randomBytes, systemBelow } from "../src/core/draw.js";
import { range } from "../src/core/lists.js";
import type { Plan } from "../src/core/plan.js";
import { dueAtExit, seal, tick } from "../src/core/rule/events.js";
import { emptyState } from "../src/core/rule/state.js";
import { addValue, noValues } from "../src/core/rule/values.js";
import { drawFirstCheckIn, sealUpload, type Upload } from "../src/core/seal.js";
import { type Json, planOf } from "./vectors.js";

const bytesOf = (upload: Upload) => toHex(sealUpload(upload, randomBytes(16), systemBelow));
const unlisted = (plan: Plan) => plan.segments.map(({ values }) => values.indexOf("other"));

function hold(plan: Plan, recorded: Json) {
  return plan.metrics.flatMap((metric) => {
    const held =
      metric.name in recorded ? metric.hold(recorded[metric.name], () => undefined) : undefined;
    return held === undefined ? [] : [[metric, held] as const];
  });
}

/** Seal one upload with these marks. */
function sealOne(plan: Plan, { recorded, start, marks }: Json): string[] {
  const held = new Map(hold(plan, recorded).map(([metric, value]) => [metric.name, value]));
  const checkIn = drawFirstCheckIn(plan, marks, systemBelow);
  return [bytesOf({ plan, start, segments: unlisted(plan), marks, held, checkIn })];
}

/** Return the uploads of a new device that makes these runs. */
function live(plan: Plan, { runs }: Json): string[] {
  const [state, values] = [emptyState(true, drawIndex(2 ** 48, systemBelow), 0), noValues()];
  return runs.flatMap(([now, recorded]: [number, Json]) => {
    const run = { plan, segments: unlisted(plan), began: now, delay: 60 };
    tick(state, run, now);
    for (const [metric, held] of hold(plan, recorded))
      addValue(values, state, plan, metric, held, now);
    const keys = dueAtExit(state, run, now);
    const uploads = seal(state, values, keys, now, (...it) => drawFirstCheckIn(...it, systemBelow));
    state.history.unconfirmed &&= !uploads.length;
    return uploads.map(bytesOf);
  });
}

for await (const line of createInterface({ input: process.stdin })) {
  const job = JSON.parse(line);
  const plan = planOf(job.lock);
  console.log(JSON.stringify(range(job.times).map(() => (job.runs ? live : sealOne)(plan, job))));
}
