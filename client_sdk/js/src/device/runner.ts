/** When each of a device's steps runs, and the sending of what they seal. Nothing here throws. */

import { fromHex } from "../core/bytes.js";
import { HOUR, periodStart } from "../core/periods.js";
import { delayFor, dueAtExit, dueAtFlush, dueNow, nextDueAt } from "../core/rule/events.js";
import { nextBatch, nextRequestAt } from "../core/rule/outbox.js";
import type { Consent } from "./consent.js";
import type { Device, Due, Urgency } from "./device.js";
import { REPLY, uniqueName } from "./files.js";
import type { Host } from "./host.js";

const TICK_MILLISECONDS = 1000;
const RECHECK = 60; // seconds; another process or tab may have changed the state or the answer
const nothing: Due = () => [];

interface Request {
  bodies: string[];
  control: AbortController;
  done: Promise<void>;
}

export interface RunnerOptions {
  endpoint: string;
  /** Returns the time in seconds. */
  now(): number;
  /** The longest wait for a reply as a run ends, in milliseconds. */
  exitTimeout: number;
}

export class Runner {
  /** Whether records are kept. */
  isOn = false;
  lastError?: string;
  readonly #host: Host;
  readonly #consent: Consent;
  readonly #device: Device;
  readonly #options: RunnerOptions;
  readonly #requests = new Set<Request>();
  #isRunning = false;
  /** Between these times there is nothing to open, seal or send. */
  #quiet = [0, 0];
  #hasUnsent = false;
  #unwatch?: () => void;

  constructor(host: Host, consent: Consent, device: Device, options: RunnerOptions) {
    this.#host = host;
    this.#consent = consent;
    this.#device = device;
    this.#options = options;
  }

  /** Start to keep records and to follow the host's runs, unless consent forbids it. */
  start(): void {
    this.guard(() => {
      if (this.isOn || !this.#hasConsent()) return;
      this.isOn = true;
      const { app, canonical } = this.#device.run.plan;
      const events = { begin: () => this.#begin(), end: (isLast: boolean) => this.#end(isLast) };
      const unwatch = this.#host.watch(events, app, canonical);
      const timer = setInterval(() => this.#tick(), TICK_MILLISECONDS);
      timer.unref?.();
      this.#unwatch = () => {
        clearInterval(timer);
        unwatch();
      };
      if (!this.isOn) this.stop(); // the run's first step found that consent is gone
    });
  }

  /** Stop, and call off the requests that are under way. */
  stop(): void {
    this.isOn = this.#isRunning = false;
    for (const request of this.#requests) request.control.abort();
    this.#requests.clear();
    this.#unwatch?.();
  }

  /** Seal and send all that is open, and return whether nothing is left to send. */
  async flush(timeout: number): Promise<boolean> {
    const deadline = performance.now() + timeout;
    while (this.isOn && !this.#step(dueAtFlush, "at once")) {
      if (performance.now() > deadline) return false;
      await within(20);
    }
    await this.#replies(deadline);
    return this.isOn && !this.#hasUnsent;
  }

  /** End the run, and stop. */
  async close(): Promise<void> {
    await this.#end(false);
    // In a browser a request outlives its page, so it is left to finish.
    this.#requests.clear();
    this.stop();
  }

  /** Run `work`, and keep any error from the app. */
  guard<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.lastError = `${error}`;
      return undefined;
    }
  }

  #begin(): void {
    this.guard(() => {
      const { run } = this.#device;
      this.#isRunning = true;
      run.began = this.#options.now();
      run.delay = delayFor(run.plan, Math.random());
      run.hasFlushed = false;
      this.#quiet = [0, 0];
      this.#step(dueNow, this.#host.losesReplies ? "if unheard" : "when due");
    });
  }

  /** Do what is due by now, and save the records. */
  #tick(): void {
    this.guard(() => {
      const now = this.#options.now();
      const isQuiet = this.#quiet[0] <= now && now < this.#quiet[1];
      if (this.#isRunning && !isQuiet) this.#step(dueNow, "when due");
    });
    this.#save(false);
  }

  async #end(isLast: boolean): Promise<void> {
    if (this.#isRunning) this.#step(dueAtExit, "exit");
    this.#isRunning = false;
    this.#save(true);
    if (!this.#requests.size) return; // which also spares Node the loading of `performance`
    if (!isLast) await this.#replies(performance.now() + this.#options.exitTimeout);
    const { handOver } = this.#host;
    if (!handOver) return;
    for (const request of this.#requests) {
      this.#requests.delete(request);
      request.control.abort();
      const [{ endpoint }, { app }] = [this.#options, this.#device.run.plan];
      this.guard(
        () => this.#hasConsent() && handOver(endpoint, request.bodies, app, uniqueName(REPLY)),
      );
    }
  }

  #save(lastChance: boolean): void {
    if (!this.isOn || this.#device.buffer.isEmpty) return;
    this.guard(() => this.#hasConsent() && this.#device.save(this.#options.now(), lastChance));
  }

  /** Make one of the device's steps, and send what it returns. Returns whether it could be made. */
  #step(due: Due, urgency: Urgency): boolean | undefined {
    return this.guard(() => {
      if (!this.#hasConsent()) return false;
      const [now, { run }] = [this.#options.now(), this.#device];
      const [state, bodies = []] = this.#device.step(now, due, urgency) ?? [];
      if (!state) return false;
      const dueAt = Math.min(nextRequestAt(state.outbox, now), nextDueAt(state, run, now));
      this.#quiet = [now, Math.min(dueAt, now + RECHECK, periodStart("hour", now) + HOUR)];
      this.#hasUnsent = nextBatch(state.outbox, now).length > 0;
      if (bodies.length) this.#send(bodies);
      return true;
    });
  }

  #send(bodies: string[]): void {
    const control = new AbortController();
    const body = new Uint8Array(fromHex(bodies.join("")));
    const done = this.#host.post(this.#options.endpoint, body, control.signal).then((response) => {
      if (!this.#requests.delete(request)) return;
      this.guard(() => this.#device.noteReply(bodies, response));
      this.#step(nothing, "when due");
    });
    const request = { bodies, control, done };
    this.#requests.add(request);
  }

  /** Wait until no request is under way, or until the deadline. */
  async #replies(deadline: number): Promise<void> {
    for (const { done } of this.#requests) await within(deadline - performance.now(), done);
  }

  /** Tell whether the client may be on. If not, stop it, and finish an opt-out from elsewhere. */
  #hasConsent(): boolean {
    const [answer, offBecause] = this.#consent.standing();
    if (!offBecause) return true;
    this.#device.buffer.clear();
    if (answer === "out") this.guard(() => this.#device.erase());
    this.stop();
    return false;
  }
}

/** Wait for so many milliseconds, or until `done`. The timer keeps a Node process alive. */
function within(milliseconds: number, done?: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.max(milliseconds, 0));
    done?.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}
