/** An app's files, which several processes share and any of them may be killed in the middle of. */

import { DRAFT, uniqueName } from "../device/files.js";
import type { Folder } from "../device/host.js";
import { builtIn } from "./modules.js";

const fs = builtIn("fs");
const { join } = builtIn("path");

const LOCK_WAIT = 100; // milliseconds, for which the app's thread may be blocked
const LOCK_LIFE = 10_000; // milliseconds; a step takes a few

/** Tells this process from an earlier one with the same id, which is usual in containers. */
export const PROCESS = `${process.pid}-${Math.random()}`;

/** Tell whether the process whose id starts this name has ended. */
export function isGone(name: string): boolean {
  try {
    process.kill(Number.parseInt(name, 10), 0); // signal 0 only asks whether it exists
    return false;
  } catch {
    return true;
  }
}

/**
 * Node has no file locks, so the lock is a folder of claims. A process makes its claim, which is a
 * folder too, and holds the lock if it then finds no other. Two at once both withdraw and retry.
 *
 * The claim of a process that is gone or stuck is removed. That is safe even if the process was
 * only slow: it writes each draft inside its claim, so once that is gone it can commit nothing.
 */
export class FileFolder implements Folder {
  readonly path: string;
  readonly #app: string;
  #claim?: string;

  constructor(path: string, app: string) {
    this.path = path;
    this.#app = app;
  }

  /** Return the path of a file. Only an opt-out is shared with an app's Python SDK. */
  pathOf(name: string): string {
    return join(this.path, `${this.#app}@${name === "opted-out" ? "" : "js-"}${name}`);
  }

  read(name: string): string | undefined {
    const path = this.pathOf(name);
    // Asking first is much quicker than an exception, and most files are missing.
    if (!fs.statSync(path, { throwIfNoEntry: false })) return undefined;
    return unlessMissing(() => fs.readFileSync(path, "utf8"));
  }

  write(name: string, text: string, durable = false): void {
    if (!this.#claim) fs.mkdirSync(this.path, { recursive: true, mode: 0o700 });
    const draft = this.#claim ? join(this.#claim, "draft") : this.pathOf(uniqueName(DRAFT));
    const file = fs.openSync(draft, "w", 0o600);
    try {
      fs.writeFileSync(file, text);
      if (durable) fs.fsyncSync(file);
    } finally {
      fs.closeSync(file);
    }
    fs.renameSync(draft, this.pathOf(name));
    if (durable && process.platform !== "win32") syncFolder(this.path);
  }

  remove(name: string): void {
    unlessMissing(() => fs.unlinkSync(this.pathOf(name)));
  }

  names(prefix: string): string[] {
    const lead = `${this.#app}@js-`;
    const all = unlessMissing(() => fs.readdirSync(this.path)) ?? [];
    return all.filter((name) => name.startsWith(lead + prefix)).map((it) => it.slice(lead.length));
  }

  locked(step: () => void): void {
    const claims = this.pathOf("mutex");
    const own = `${process.pid}-${Math.random()}`;
    const claim = join(claims, own);
    for (let waited = 0; waited < LOCK_WAIT; waited += pause()) {
      fs.mkdirSync(claim, { recursive: true, mode: 0o700 });
      try {
        const others = fs.readdirSync(claims).filter((name) => name !== own);
        if (others.every((name) => removeIfStale(join(claims, name), name))) {
          this.#claim = claim;
          step();
          return;
        }
      } finally {
        this.#claim = undefined;
        removeClaim(claim);
      }
    }
  }
}

/** Remove another's claim if its process is gone or stuck. Returns whether the claim is gone. */
function removeIfStale(claim: string, name: string): boolean {
  const changed = fs.statSync(claim, { throwIfNoEntry: false })?.mtimeMs;
  if (changed === undefined) return true;
  return (isGone(name) || Math.abs(Date.now() - changed) > LOCK_LIFE) && removeClaim(claim);
}

function removeClaim(claim: string): boolean {
  try {
    for (const name of fs.readdirSync(claim)) fs.unlinkSync(join(claim, name));
    fs.rmdirSync(claim);
    return true;
  } catch {
    return false; // another process removed it first, or its owner has just written another draft
  }
}

/** Block for a few milliseconds, and return how many. */
function pause(): number {
  const milliseconds = 1 + 5 * Math.random();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
  return milliseconds;
}

function syncFolder(path: string): void {
  const folder = fs.openSync(path, "r");
  try {
    fs.fsyncSync(folder);
  } finally {
    fs.closeSync(folder);
  }
}

function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
