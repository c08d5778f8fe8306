/** Each shared life, played on the pure rule with the life's own draws, gives the listed bytes. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { toHex } from "../src/core/bytes.js";
import type { Below } from "../src/core/draw.js";
import { range } from "../src/core/lists.js";
import { monthNumber, periodEnd, periodStart } from "../src/core/periods.js";
import {
  delayFor,
  dueAtExit,
  dueAtFlush,
  dueNow,
  queue,
  type Run,
  seal,
  tick,
} from "../src/core/rule/events.js";
import { expectFailure, nextBatch, nextRequestAt, settle } from "../src/core/rule/outbox.js";
import { emptyState, erase } from "../src/core/rule/state.js";
import { addValue, noValues } from "../src/core/rule/values.js";
import { drawFirstCheckIn, sealUpload } from "../src/core/seal.js";
import { listedValue } from "../src/core/segments.js";
import { objection, type Terms, termsOf, withYes } from "../src/core/terms.js";
import { bodyOf, deliveries, type Json, LIVES, lockFrom, planOf, seconds } from "./vectors.js";

/** Call `draw` with a source that gives the listed values, and check that it asked for just those. */
function replay<T>(listed: Json[], draw: (below: Below) => T): T {
  const left = [...listed];
  const result = draw((bound) => {
    const [expected, value] = left.shift().map(BigInt);
    assert.equal(bound, expected);
    return value;
  });
  assert.deepEqual(left, []);
  return result;
}

/** Play a life. `fraction`, from 0 to 1, stands for every random delay. */
function play(life: Json, fraction: number): void {
  let [state, values] = [emptyState(true, life.turn ?? 0, 0), noValues()];
  let [now, collector, hasNo] = [0, "accepts", false];
  let [yeses, delivered, expected]: [Terms[], string[], Json[]] = [[], [], []];
  let run: Run;
  let killedIn: string | undefined;

  const isOn = () =>
    yeses.length ? !objection(termsOf(run.plan), yeses) : !hasNo && life.consent === "opt-out";

  function sealAndSend(due: typeof dueNow, atOnce = false): void {
    if (!isOn()) return;
    tick(state, run, now);
    const openings = expected.flatMap((each) => (each.opening_draws ? [each.opening_draws] : []));
    const uploads = seal(state, values, due(state, run, now), now, (plan, marks) =>
      replay(openings.shift(), (below) => drawFirstCheckIn(plan, marks, below)),
    );
    for (const upload of uploads) {
      const listed = expected.shift();
      assert.ok(listed, "it sealed an upload that is not listed");
      const covers = [...upload.held].map(([name, held]) => [
        name,
        upload.plan.named.get(name)?.shown(held),
      ]);
      assert.deepEqual(Object.fromEntries(covers), listed.covers);
      const body = toHex(replay(listed.draws, (below) => sealUpload(upload, range(16), below)));
      assert.equal(body, bodyOf(listed, life));
      queue(state, upload, body);
    }
    const batch = nextBatch(state.outbox, now).map((upload) => upload.body);
    if (!batch.length || !(atOnce || nextRequestAt(state.outbox, now) <= now)) return;
    expectFailure(state.outbox, now, fraction);
    delivered = collector === "is down" ? [] : batch;
    settle(state.outbox, delivered, now);
    if (collector === "accepts") state.history.unconfirmed = false;
  }

  const actions: Record<string, (event: Json) => void> = {
    begin({ lock, segments: given = {} }) {
      const plan = planOf(lockFrom(life.locks[lock]));
      const segments = plan.segments.map(({ name, values }) =>
        values.indexOf(listedValue(values, given[name]) ?? "other"),
      );
      run = { plan, segments, began: now, delay: delayFor(plan, fraction), overdue: killedIn };
      sealAndSend(dueNow);
    },
    record({ metric: name, value }) {
      const metric = run.plan.named.get(name) ?? assert.fail(name);
      const held = metric.hold(value, () => assert.fail(value));
      if (isOn() && held !== undefined) addValue(values, state, run.plan, metric, held, now);
    },
    tick: () => sealAndSend(dueNow),
    flush: () => sealAndSend(dueAtFlush, true),
    end: () => sealAndSend(dueAtExit),
    kill() {
      killedIn = state.open.filter((period) => period.plan.early).at(-1)?.key;
    },
    opt_in() {
      if (!isOn()) run.began = now;
      [hasNo, yeses] = [false, withYes(termsOf(run.plan), yeses)];
      sealAndSend(dueNow);
    },
    opt_out() {
      [hasNo, yeses, values] = [true, [], noValues()];
      erase(state);
    },
    lose_values() {
      values = noValues();
    },
    damage_state() {
      const { period } = run.plan;
      [state, values] = [emptyState(false, life.turn ?? 0, 0), noValues()];
      state.ledger.spans = [[0, periodEnd(period, periodStart(period, now))]];
      state.spending.lostIn = monthNumber(now);
    },
    collector(event) {
      collector = event.now;
    },
  };

  const deliveredBy = deliveries(life);
  for (const [number, event] of life.events.entries()) {
    if (event.at) now = seconds(event.at);
    [delivered, expected] = [[], [...(event.seals ?? [])]];
    actions[event.do](event);
    assert.deepEqual(expected, [], `event ${number} sealed too little`);
    assert.deepEqual(delivered, deliveredBy(event, collector === "is down"), `event ${number}`);
  }
}

for (const [name, life] of LIVES) {
  test(`${name}, with the shortest delays`, () => play(life, 0));
  test(`${name}, with the longest delays`, () => play(life, 1));
}
