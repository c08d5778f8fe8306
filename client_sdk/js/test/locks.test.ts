/** The SDK refuses the locks that every SDK must, and words a plan as the Python SDK does. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { packInteger, toHex } from "../src/core/bytes.js";
import { optimalEpsilon } from "../src/core/composition.js";
import { describe, describeShort } from "../src/core/describe.js";
import { readPlan } from "../src/core/plan.js";
import { listedValue } from "../src/core/segments.js";
import { lockFrom, vector, writtenLock } from "./vectors.js";

for (const refused of vector("refused-locks.json")) {
  test(`it refuses a lock: ${refused.reason}`, () => {
    const lock =
      refused.text ?? (refused.older_formats_only ? writtenLock : lockFrom)(refused.lock);
    const place = refused.older_formats_only ? "format" : lock.secure ? "secure" : refused.at;
    // Where the Python SDK names a table, this one may name a key within it.
    const named = new RegExp(`^the lock: (\\S*\\.)?${place.replace(/[[\].]/g, "\\$&")}[.:]`);
    assert.throws(() => readPlan(lock), { message: named });
  });
}

for (const { lock, short, long } of vector("texts.json")) {
  test(`it gives the shared texts for ${lock.from}`, () => {
    const plan = readPlan(lockFrom(lock));
    assert.deepEqual(describeShort(plan, "set DO_NOT_TRACK=1").split("\n"), short);
    assert.deepEqual(describe(plan).split("\n"), long);
  });
}

test("a lock is the same plan however it was saved", () => {
  const lock = lockFrom({ from: "followed" });
  const saved = `\ufeff${JSON.stringify(lock, null, "\t").replaceAll("\n", "\r\n")}`;
  assert.equal(readPlan(saved).canonical, readPlan(lock).canonical);
  // This is what `readFileSync` returns when it is given no encoding.
  assert.equal(readPlan(Buffer.from(saved)).canonical, readPlan(lock).canonical);
});

test("a path in place of a lock is named as the mistake", () => {
  for (const path of ["hubbub.lock", "./hubbub.lock.json", new URL("file:///app/hubbub.lock")]) {
    assert.throws(() => readPlan(path), /contents, not its path$/);
  }
});

test("a segment matches in any letter case, but 3.10 is not 3.1", () => {
  const values = ["Linux", "3.1", "7", "other"];
  const found = [" linux ", "3.10", "07.0", 7].map((given) => listedValue(values, given));
  assert.deepEqual(found, ["Linux", undefined, "7", undefined]);
});

test("integers are packed in their shortest form", () => {
  const packed = [127, 128, 256, 65536, 2 ** 32, -32, -128, -86400].map((n) =>
    toHex(packInteger(n)),
  );
  const expected = "7f cc80 cd0100 ce00010000 cf0000000100000000 e0 d080 d2fffeae80";
  assert.equal(packed.join(" "), expected);
});

test("optimal composition gives the Python SDK's figures", () => {
  assert.equal(optimalEpsilon([[0.5, 365]], 1e-6).toFixed(3), "86.857");
  const mixed = optimalEpsilon(
    [
      [0.5, 100],
      [0, 9],
      [1, 20],
    ],
    1e-6,
  );
  assert.ok(mixed >= 47.994 && mixed < 47.994 + 0.02, `${mixed}`);
});
