/** The client that an app embeds. It checks arguments and keeps errors from the app. */

import { checksum } from "../core/bytes.js";
import { describe, describeShort } from "../core/describe.js";
import { OTHER } from "../core/metrics/metric.js";
import { type Plan, readPlan } from "../core/plan.js";
import { affords, emptyState } from "../core/rule/state.js";
import { listedValue } from "../core/segments.js";
import { Consent } from "./consent.js";
import { Device } from "./device.js";
import { readState } from "./files.js";
import type { Host } from "./host.js";
import { endpoint } from "./reply.js";
import { Runner } from "./runner.js";
import { contentsOf, type Status, spendingOf } from "./status.js";

export interface Options {
  /** The collector, with any sub-path. */
  url: string;
  /** With "opt-in", nothing happens until `optIn()`. */
  consent: "opt-in" | "opt-out";
  /** Sent in the clear. Those that are "auto" in the schema need no value. */
  segments?: Record<string, string>;
  /** The state folder. In a browser it is the prefix of the keys in `localStorage`. */
  stateDir?: string;
  /** Returns the time in milliseconds, as `Date.now` does. */
  clock?: () => number;
  /** Throw on the app's own mistakes, such as an unknown item, even while the client is off. */
  strict?: boolean;
  /** Stay on in builds, test runs and automated browsers. */
  countCi?: boolean;
  /** The longest wait at exit while an upload is due, in milliseconds. The default is 500. */
  exitTimeout?: number;
}

/** What `record` takes: an item or several, a number, a text, or true or false for a flag. */
export type Value = string | number | bigint | boolean | readonly string[] | ReadonlySet<string>;

const LONGEST_TIMEOUT = 3_600_000;

/**
 * Records values, and seals and sends them in the background.
 *
 * Nothing throws or prints, and `status()` tells what went wrong.
 */
export class HostedClient {
  #host?: Host;
  #plan?: Plan;
  #consent?: Consent;
  #device?: Device;
  #runner?: Runner;
  /** Why no opt-in can turn this client on. */
  #veto?: string;
  #lastMistake?: string;
  readonly #strict: boolean;
  readonly #clock: () => number;
  readonly #otherSegments: Status["otherSegments"] = {};

  constructor(lock: string | object, options: Options, makeHost: (options: Options) => Host) {
    this.#strict = Boolean(options?.strict);
    this.#clock = options?.clock ?? Date.now;
    try {
      this.#setUp(lock, { ...options }, makeHost);
    } catch (error) {
      this.#mistake(error);
      this.#veto = this.#lastMistake;
    }
    if (!this.#veto) this.#runner?.start();
  }

  /** Note a value in memory. A flag needs none. Of several items, unlisted ones are left out. */
  record(metric: string, value: Value = true): void {
    try {
      const definition = this.#plan?.named.get(metric);
      if (!definition) {
        // Without a plan, the broken lock is the mistake to report.
        if (this.#plan) throw new Error(`the plan has no metric ${quoted(metric)}`);
        return;
      }
      const held = definition.hold(value, (refused) =>
        this.#mistake(
          new Error(`metric ${metric} takes ${definition.takes}, not ${quoted(refused)}`),
        ),
      );
      if (held !== undefined && this.#runner?.isOn)
        this.#device?.buffer.add(definition, held, this.#now());
    } catch (error) {
      this.#mistake(error);
    }
  }

  /** Call `work`, and record its milliseconds, also if it fails. A promise is timed to its end. */
  timed<T>(metric: string, work: () => T): T {
    const start = performance.now();
    const stop = () => this.record(metric, performance.now() - start);
    let result: T | undefined;
    try {
      result = work();
      return result instanceof Promise ? (result.finally(stop) as T) : result;
    } finally {
      if (!(result instanceof Promise)) stop();
    }
  }

  /**
   * Seal the present period now and send it, waiting up to `timeout` milliseconds. Returns whether
   * nothing is left to send. The collector sees when this is called, so never call it because of
   * something that the user did.
   */
  async flush(timeout = 5000): Promise<boolean> {
    if (!isTimeout(timeout)) this.#mistake(new Error("timeout must be up to an hour"));
    return isTimeout(timeout) && Boolean(await this.#runner?.flush(timeout));
  }

  /** End this run: save, send what is then due, and stop. A run also ends by itself. */
  async close(): Promise<void> {
    this.#veto ??= "the client is closed";
    await this.#runner?.close();
  }

  /** Remember that the user agrees to this plan's terms, and start. `DO_NOT_TRACK` overrules it. */
  optIn(): void {
    const [runner, consent, plan] = [this.#runner, this.#consent, this.#plan];
    if (this.#veto || !runner || !consent || !plan) return;
    runner.guard(() => {
      if (consent.standing()[0] === "out") this.#device?.erase(); // that may have been cut short
      consent.give(plan);
    });
    runner.start();
  }

  /**
   * Remember that the user refuses, stop, and delete all but the ledger. Returns whether the answer
   * was saved. If it was not, it holds for this client alone.
   */
  optOut(): boolean {
    let isSaved = false;
    try {
      this.#consent?.withdraw();
      isSaved = Boolean(this.#consent);
    } catch (error) {
      this.#lastMistake = `the opt-out could not be saved: ${error}`;
    }
    this.#runner?.guard(() => this.#device?.erase());
    this.#runner?.stop();
    return isSaved;
  }

  /**
   * Return what is collected and promised, as plain text for a privacy page or, if `short`, in six
   * lines for a consent prompt. `refuse` ends the prompt's sentence "To refuse, ...".
   */
  describe(options?: { short?: boolean; refuse?: string }): string {
    if (!this.#plan || !this.#host) return "";
    const refuse = options?.refuse ?? this.#host.refusal;
    return options?.short ? describeShort(this.#plan, refuse) : describe(this.#plan);
  }

  /** Return what is recorded, waiting and spent, and why the client is off if it is. */
  status(delta = 1e-6): Status {
    const isDelta = typeof delta === "number" && delta >= 0 && delta < 1;
    if (!isDelta) this.#mistake(new Error("delta must be at least 0 and below 1"));
    const status: Status = {
      consent: "unasked",
      shouldAsk: false,
      enabled: false,
      offBecause: this.#veto ?? null,
      recorded: {},
      carried: {},
      otherSegments: { ...this.#otherSegments },
      openPeriods: [],
      ...spendingOf(emptyState(true, 0, 0), 0, isDelta ? delta : 0),
      stateDir: this.#device?.folder.path ?? null,
      lastError: this.#lastMistake ?? this.#runner?.lastError ?? null,
    };
    try {
      this.#fillIn(status);
    } catch (error) {
      status.offBecause ??= `${error}`;
    }
    status.enabled = !status.offBecause;
    return status;
  }

  #fillIn(status: Status): void {
    const [consent, objection] = this.#consent?.standing() ?? ["unasked"];
    status.consent = consent;
    status.shouldAsk = consent === "unasked" && !this.#veto;
    status.offBecause ??= objection ?? null;
    const [device, plan, now] = [this.#device, this.#plan, this.#now()];
    if (!device || !plan) return;
    // Another process or tab may have opted in since this client stopped.
    if (!this.#runner?.isOn) status.offBecause ??= "the client has stopped";
    const state = readState(device.folder, plan);
    if (!state) return;
    const [values] = device.values(state);
    Object.assign(
      status,
      spendingOf(state, now, status.delta),
      contentsOf(state, values, plan, now),
    );
    status.lastError ??= state.outbox.error ?? null;
    if (!affords(state, plan) && !state.open.length && !state.followed.length) {
      status.offBecause ??= "the plan's lifetime_epsilon allows no more uploads";
    }
  }

  /** Set up in such an order that an opt-out can be saved, whatever fails next. */
  #setUp(lock: unknown, options: Options, makeHost: (options: Options) => Host): void {
    const { url, consent: mode, exitTimeout = 500 } = options;
    const host = makeHost(options);
    this.#host = host;
    this.#veto = host.veto;
    const needsYes = mode !== "opt-out";
    // A run that can't read its lock doesn't know the app's name, so it uses the collector's.
    const nameless = `~${checksum(`${url}`)}`;
    try {
      this.#consent = new Consent([host.folder(nameless)], needsYes);
    } catch (error) {
      this.#veto ??= (error as Error).message; // this is no mistake of the app's, so never throws
    }
    const plan = readPlan(lock);
    this.#plan = plan;
    const segments = this.#segmentIndexes(plan, host, options.segments ?? {});
    if (!this.#consent) return;
    const places = [plan.app, ...plan.formerly, nameless].map((app) => host.folder(app));
    this.#consent = new Consent(places, needsYes, plan);
    this.#device = new Device(host, this.#consent, { plan, segments, began: 0, delay: 0 });
    const timing = { endpoint: "", exitTimeout, now: () => this.#now() };
    this.#runner = new Runner(host, this.#consent, this.#device, timing);
    // These are checked last, so that an opt-out erases what is saved despite such mistakes.
    timing.endpoint = endpoint(url);
    if (needsYes && mode !== "opt-in") throw new Error('consent must be "opt-in" or "opt-out"');
    if (!isTimeout(exitTimeout)) throw new Error("exitTimeout must be up to an hour");
  }

  #segmentIndexes(plan: Plan, host: Host, given: Record<string, string>): number[] {
    const named = new Map(Object.entries(given));
    const indexes = plan.segments.map(({ name, values, auto }) => {
      const value = named.get(name) ?? (auto ? host.segment(name) : undefined);
      named.delete(name);
      const listed = listedValue(values, value);
      if (!listed) this.#otherSegments[name] = value === undefined ? null : `${value}`.slice(0, 80);
      return values.indexOf(listed ?? OTHER);
    });
    for (const name of named.keys())
      this.#mistake(new Error(`the plan has no segment ${quoted(name)}`));
    return indexes;
  }

  #now(): number {
    const clock = this.#clock;
    const now = clock() / 1000;
    if (!(Math.abs(now) < 1e12)) throw new Error("clock must return milliseconds");
    return now;
  }

  #mistake(error: unknown): undefined {
    if (this.#strict) throw error;
    this.#lastMistake = error instanceof Error ? error.message : "a value could not be read";
  }
}

const isTimeout = (time: unknown): boolean =>
  typeof time === "number" && time >= 0 && time <= LONGEST_TIMEOUT;

/** Only a plain value is shown, since turning an object into text runs the app's own code. */
const quoted = (value: unknown): string =>
  typeof value === "string" ? JSON.stringify(value.slice(0, 60)) : `this ${typeof value}`;
