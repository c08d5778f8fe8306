/**
 * The device's rule, applied to a folder. There are no timers and no requests here.
 *
 * Each step takes the folder's lock, reads the state, passes an event to the rule, and writes the
 * result. Every step is synchronous, so that it can run while a process exits or a page closes.
 */

import { toHex } from "../core/bytes.js";
import { randomBytes, systemBelow } from "../core/draw.js";
import { monthNumber, periodEnd, periodStart } from "../core/periods.js";
import { type Plan, readPlan } from "../core/plan.js";
import { delayFor, isUpToDate, queue, type Run, seal, tick } from "../core/rule/events.js";
import { expectFailure, nextBatch, nextRequestAt, UNANSWERED } from "../core/rule/outbox.js";
import { erase, inherit, periodAt, type State } from "../core/rule/state.js";
import { addValue, type Values } from "../core/rule/values.js";
import { drawFirstCheckIn, sealUpload } from "../core/seal.js";
import { RecordBuffer, type Recorded } from "./buffer.js";
import type { Consent } from "./consent.js";
import {
  DAMAGED,
  eraseValues,
  freshState,
  REPLY,
  readState,
  readStored,
  readValues,
  SPILL,
  uniqueName,
  writeState,
  writeStored,
  writeValues,
} from "./files.js";
import type { Folder, Host, Response } from "./host.js";
import { takeReplies } from "./reply.js";

const MAX_SPILLS = 100;

/** Names what to seal: `dueNow`, `dueAtExit` or `dueAtFlush`. */
export type Due = (state: State, run: Run, now: number) => string[];
/**
 * When a step may begin a request. A request whose reply was never heard has not shown that the
 * collector is down. So after one, "if unheard" does not wait, and nor does an "exit" that seals an
 * upload, which may have no later chance.
 */
export type Urgency = "when due" | "if unheard" | "exit" | "at once";

export class Device {
  readonly buffer = new RecordBuffer();
  readonly folder: Folder;
  readonly run: Run;
  readonly #host: Host;
  readonly #consent: Consent;
  #hadState = false;

  constructor(host: Host, consent: Consent, run: Run) {
    this.#host = host;
    this.#consent = consent;
    this.run = run;
    this.folder = host.folder(run.plan.app);
  }

  /**
   * Open the present period, seal what is `due`, and begin a request if one is due. Returns the new
   * state and the bodies to send, or nothing if the folder's lock is held or consent is gone.
   */
  step(now: number, due: Due, urgency: Urgency): [State, string[]] | undefined {
    // Most runs have nothing to change, and so need no lock.
    const saved = readState(this.folder, this.run.plan);
    this.#hadState ||= Boolean(saved);
    const mayIdle = urgency === "when due" || urgency === "exit";
    if (saved && mayIdle && this.#isIdle(saved, now, due)) return [saved, []];
    let result: [State, string[]] | undefined;
    this.#locked(() => {
      const state = this.#load(now);
      const replies = takeReplies(this.folder, state, now);
      this.#open(state, now);
      const [values, spills] = this.values(state);
      const sealedAny = this.#seal(state, values, due(state, this.run, now), now);
      const retriesUnheard = urgency === "if unheard" || (urgency === "exit" && sealedAny);
      const skipsWait =
        urgency === "at once" || (retriesUnheard && state.outbox.error === UNANSWERED);
      const maySend = skipsWait || nextRequestAt(state.outbox, now) <= now;
      const batch = maySend ? nextBatch(state.outbox, now) : [];
      if (batch.length) expectFailure(state.outbox, now, Math.random());
      // Until this commit nothing has left the process, so a crash costs no privacy.
      writeState(this.folder, state);
      this.#hadState = true;
      result = [state, batch.map((upload) => upload.body)];
      try {
        this.#keep(values, [...spills, ...replies]);
      } catch {
        // A fault in saving the values must not sway whether the uploads are sent.
        this.buffer.clear();
      }
    });
    return result;
  }

  /**
   * Save the buffered records. This runs because something was recorded, so it writes only values.
   *
   * Records whose period may not be open yet, or that find the lock held, are spilled for the next
   * step to take in. Past `MAX_SPILLS` they stay in memory, unless this is the `lastChance`.
   */
  save(now: number, lastChance: boolean): void {
    const { folder, run, buffer } = this;
    this.#locked(() => {
      const state = readState(folder, run.plan);
      if (state && isUpToDate(state, run, now)) this.#keep(...this.values(state));
    });
    if (buffer.isEmpty || folder.names(SPILL).length >= MAX_SPILLS * (lastChance ? 2 : 1)) return;
    writeStored(folder, uniqueName(SPILL), [run.plan.canonical, buffer.peek()]);
    buffer.clear();
    // An opt-out may have erased the values just before.
    if (this.#consent.standing()[0] === "out") eraseValues(folder);
  }

  /** Leave a response for the next step to take in. */
  noteReply(bodies: string[], response: Response): void {
    this.folder.write(uniqueName(REPLY), JSON.stringify([bodies, response]));
  }

  /** Erase all but the ledger, also under the app's former names. */
  erase(): void {
    const { app, formerly } = this.run.plan;
    this.buffer.clear();
    for (const name of [app, ...formerly]) this.#eraseFolder(this.#host.folder(name));
  }

  /** Return all the values, with those that are spilled or buffered, and the names of the spills. */
  values(state: State): [Values, spills: string[]] {
    const { folder, run } = this;
    const [values, spills] = [readValues(folder), folder.names(SPILL).sort()];
    const add = (plan: Plan, records: Recorded[]) => {
      for (const [hour, name, held] of records) {
        const metric = plan.named.get(name);
        if (metric) addValue(values, state, plan, metric, held, hour);
      }
    };
    for (const name of spills) {
      try {
        const [lock, records] = readStored(folder, name) as [string, Recorded[]];
        add(lock === run.plan.canonical ? run.plan : readPlan(lock), records);
      } catch {
        // A spill that can't be read is as if nothing had been recorded.
      }
    }
    add(run.plan, this.buffer.peek());
    return [values, spills];
  }

  #locked(step: () => void): void {
    this.folder.locked(() => this.#consent.standing()[1] || step());
  }

  #isIdle(state: State, now: number, due: Due): boolean {
    const { folder, run } = this;
    const period = periodAt(state, now);
    return (
      isUpToDate(state, run, now) &&
      (!period?.plan.early || folder.read("first-run") === `${period.key} ${this.#host.runId}`) &&
      !due(state, run, now).length &&
      nextRequestAt(state.outbox, now) > now &&
      !folder.names(REPLY).length
    );
  }

  #load(now: number): State {
    const state = readState(this.folder, this.run.plan);
    // A state that is deleted while the app runs must not let the same period be sealed again.
    return (
      state ?? (state === DAMAGED || this.#hadState ? this.#afterDamage(now) : freshState(true))
    );
  }

  /** Return a state in place of a lost one, in which all time so far counts as sealed. */
  #afterDamage(now: number): State {
    const [state, { period }] = [freshState(false), this.run.plan];
    const until = periodEnd(period, periodStart(period, now));
    state.ledger = { spans: [[-(2 ** 53), until]], spent: [], damaged: true };
    state.spending.lostIn = monthNumber(now);
    return state;
  }

  /** Erase all but the ledger. Without the folder's lock, only the raw values go for now. */
  #eraseFolder(folder: Folder): void {
    const withMoreThanLedger = () => {
      const state = readState(folder, this.run.plan);
      return state && (state.ran || folder.names(REPLY).length) ? state : undefined;
    };
    eraseValues(folder);
    if (!withMoreThanLedger()) return;
    folder.locked(() => {
      eraseValues(folder);
      const state = withMoreThanLedger();
      if (!state) return;
      const replies = takeReplies(folder, state, 0); // they say whether the device was counted
      erase(state);
      writeState(folder, state);
      for (const name of replies) folder.remove(name);
    });
  }

  #open(state: State, now: number): void {
    const { folder, run } = this;
    const { plan } = run;
    plan.digest ??= this.#host.digest(plan.canonical);
    if (state.ran !== plan.checksum) {
      this.#consent.settle(plan);
      this.#inherit(state, now);
    }
    tick(state, run, now);
    // If a period's first run was killed, it had no exit at which to send. An app that is always
    // stopped that way would otherwise send late.
    const period = periodAt(state, now);
    if (!period?.plan.early) return;
    const [key, runId] = (folder.read("first-run") ?? "").split(" ");
    if (key !== period.key) folder.write("first-run", `${period.key} ${this.#host.runId}`);
    else if (runId !== this.#host.runId && this.#host.isGone(runId)) run.overdue = key;
  }

  /** Take on the ledgers of the app's former names. Their open periods are given up. */
  #inherit(state: State, now: number): void {
    const { plan } = this.run;
    const formers = plan.formerly.flatMap((name) => {
      const former = readState(this.#host.folder(name), plan);
      return former === undefined ? [] : [[name, former ?? this.#afterDamage(now)] as const];
    });
    // A later name comes first, as its ledger holds those of the names before it.
    formers.sort(([, a], [, b]) => b.inherited.length - a.inherited.length);
    for (const [name, former] of formers) {
      if (state.inherited.includes(name)) continue;
      inherit(state, name, former);
      this.#eraseFolder(this.#host.folder(name));
    }
  }

  #seal(state: State, values: Values, keys: string[], now: number): boolean {
    const uploads = seal(state, values, keys, now, (...it) => drawFirstCheckIn(...it, systemBelow));
    for (const upload of uploads) {
      queue(state, upload, toHex(sealUpload(upload, randomBytes(16), systemBelow)));
      this.run.delay = delayFor(this.run.plan, Math.random());
    }
    return uploads.length > 0;
  }

  /** Save the values. What they took in is removed first, so that a crash counts nothing twice. */
  #keep(values: Values, takenIn: string[]): void {
    for (const name of takenIn) this.folder.remove(name);
    writeValues(this.folder, values);
    this.buffer.clear();
  }
}
