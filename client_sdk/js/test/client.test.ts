/** Each shared life, played on the whole client over a folder in memory, gives the listed bytes. */

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { fromHex, toHex } from "../src/core/bytes.js";
import { range } from "../src/core/lists.js";
import { HostedClient } from "../src/device/client.js";
import type { Folder, Host, Response } from "../src/device/host.js";
import { deliveries, type Json, LIVES, lockFrom, planOf, seconds } from "./vectors.js";

const RECEIPT = '{"accepted": 1, "duplicates": 0, "rejected": {}, "retry": []}';
const RESPONSES: Record<string, Response> = {
  accepts: { status: 202, text: RECEIPT },
  refuses: { status: 400, text: RECEIPT },
  "is down": { status: 0, text: "down" },
};

/** One device's files, clock and collector. */
class World {
  files = new Map<string, string>();
  now = 0;
  response = RESPONSES.accepts;
  delivered = "";
  /** What the system's source of randomness gives next, in hexadecimal. */
  random: string[] = [];
  #runs = 0;
  #context: TestContext;

  constructor(context: TestContext) {
    this.#context = context;
    context.mock.timers.enable({ apis: ["setInterval"] });
  }

  folder = (app: string): Folder => ({
    path: app,
    read: (name) => this.files.get(`${app}@${name}`),
    write: (name, text) => this.files.set(`${app}@${name}`, text),
    remove: (name) => this.files.delete(`${app}@${name}`),
    names: (prefix) =>
      [...this.files.keys()]
        .filter((it) => it.startsWith(`${app}@${prefix}`))
        .map((it) => it.split("@")[1]),
    locked: (step) => step(),
  });

  client(lock: Json, options: Json = {}): HostedClient {
    const host: Host = {
      refusal: "",
      segment: () => undefined,
      folder: this.folder,
      digest: (canonical) => planOf(canonical).digest as string,
      runId: `${this.#runs++}`,
      isGone: () => true,
      watch(events) {
        events.begin();
        return () => {};
      },
      post: async (_url, body) => {
        if (this.response.status) this.delivered += toHex(body);
        return this.response;
      },
    };
    const usual = { url: "http://collector.test", consent: "opt-out", strict: true };
    return new HostedClient(
      lock,
      { ...usual, clock: () => 1000 * this.now, ...options },
      () => host,
    );
  }

  /** Let a second's timer fire. */
  tick(): void {
    this.#context.mock.timers.tick(1000);
  }

  /** End a run without its exit, after the timer has saved its records. */
  kill(): void {
    this.tick();
    this.#context.mock.timers.reset();
    this.#context.mock.timers.enable({ apis: ["setInterval"] });
  }
}

/** Return the bytes from which `systemBelow` makes this draw. */
function bytesOf([bound, value]: Json): string {
  const digits = 2 * Math.ceil(BigInt(bound).toString(2).length / 8);
  return BigInt(value).toString(16).padStart(digits, "0");
}

async function play(life: Json, context: TestContext): Promise<void> {
  const world = new World(context);
  let states = 0;
  context.mock.method(crypto, "getRandomValues", (array: Uint8Array) => {
    // A fresh state draws its turn and then its first key, each below 2 ** 48 and so in 7 bytes.
    const isFresh = array.length === 7 && world.random[0]?.length !== 14;
    const fresh = () => bytesOf([2 ** 48, states++ % 2 ? 1000 * states : (life.turn ?? 0)]);
    array.set(fromHex(isFresh ? fresh() : (world.random.shift() ?? "")));
    return array;
  });
  let client: HostedClient;
  const actions: Record<string, (event: Json) => unknown> = {
    begin({ lock, segments }) {
      client = world.client(lockFrom(life.locks[lock]), { consent: life.consent, segments });
    },
    record: ({ metric, value }) => client.record(metric, value),
    tick: () => world.tick(),
    flush: () => client.flush(),
    end: () => client.close(),
    kill: () => world.kill(),
    opt_in: () => client.optIn(),
    opt_out: () => client.optOut(),
    lose_values: () => world.files.delete("notes@values"),
    damage_state: () => world.files.set("notes@state", `${world.files.get("notes@state")} `),
    collector(event) {
      world.response = RESPONSES[event.now];
    },
  };
  const deliveredBy = deliveries(life);
  for (const [number, event] of life.events.entries()) {
    if (event.at) world.now = seconds(event.at);
    const seals: Json[] = event.seals ?? [];
    world.delivered = "";
    world.random = [
      ...seals.flatMap((upload) => (upload.opening_draws ?? []).map(bytesOf)),
      ...seals.flatMap((upload) => [toHex(range(16)), ...upload.draws.map(bytesOf)]),
    ];
    await actions[event.do](event);
    await new Promise(setImmediate);
    assert.deepEqual(world.random, [], `event ${number} sealed too little`);
    assert.equal(
      world.delivered,
      deliveredBy(event, !world.response.status).join(""),
      `event ${number}`,
    );
  }
}

for (const [name, life] of LIVES) test(name, (context) => play(life, context));

const FOLLOWED = lockFrom({ from: "followed" });

test("no mistake of the app throws, and the status names it", (context) => {
  const world = new World(context);
  const client = world.client(FOLLOWED, { strict: false });
  const hostile = new Proxy([], { get: () => assert.fail("no reading") });
  for (const value of [null, 3, {}, Symbol(), hostile]) client.record("features", value as Json);
  client.record("features", ["sync", "fly"]);
  assert.deepEqual(client.status().recorded, { features: ["sync"] });
  assert.match(`${client.status().lastError}`, /features takes the items .*, not "fly"/);
  for (const options of [
    { url: "a.test" },
    { url: "https://a:b@a.test" },
    { consent: "yes" },
    { clock: 5 },
  ]) {
    assert.equal(world.client(FOLLOWED, { ...options, strict: false }).status().enabled, false);
  }
  assert.throws(() => world.client(FOLLOWED).record("features", "fly"), /not "fly"/);
  assert.throws(() => world.client(FOLLOWED).record("toString"), /no metric "toString"/);
});

test("an opt-out under a lock that can't be read holds once the lock is mended", (context) => {
  const world = new World(context);
  const broken = world.client({ ...FOLLOWED, format: 2 }, { strict: false });
  assert.match(`${broken.status().offBecause}`, /format 3 only, not 2/);
  assert.ok(broken.optOut());
  assert.equal(world.client(FOLLOWED).status().offBecause, "the user opted out");
});

test("a renamed app keeps its ledger, and seals no period twice", async (context) => {
  const world = new World(context);
  await world.client(FOLLOWED).close();
  world.delivered = "";
  const renamed = world.client({ ...FOLLOWED, app: "jot", formerly: ["notes"] });
  await renamed.close();
  assert.deepEqual([world.delivered, renamed.status().epsilonThisYear], ["", 2.2]);
});

test("only a collector's own reply settles an upload, and Retry-After is obeyed", async (context) => {
  const world = new World(context);
  const lock = lockFrom({ from: "budget" });
  world.response = { status: 202, text: "<html>Sign in</html>", retryAfter: "7200" };
  await world.client(lock).close();
  world.response = RESPONSES.accepts;
  for (const [now, waiting] of [
    [7199, 1],
    [7200, 0],
  ]) {
    world.now = now;
    const client = world.client(lock);
    await client.close();
    assert.equal(client.status().waiting.length, waiting);
  }
});

test("timed records a call that fails, and a promise at its end", async (context) => {
  const client = new World(context).client(lockFrom({ from: "every-type" }));
  assert.throws(() => client.timed("size", () => assert.fail("the app's own error")), /own error/);
  assert.equal(
    await client.timed("delay", () => new Promise((done) => setTimeout(done, 20, 7))),
    7,
  );
  const { size, delay } = client.status().recorded as Json;
  assert.ok(size >= 0 && delay >= 15);
});
