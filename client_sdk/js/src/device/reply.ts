/** Where uploads go, and what a collector's reply means. */

import { isInteger } from "../core/fields.js";
import { LONGEST_WAIT, settle } from "../core/rule/outbox.js";
import type { State } from "../core/rule/state.js";
import { REPLY } from "./files.js";
import type { Folder, Response } from "./host.js";

const FINAL = [202, 400, 413];

/** Return the URL to which uploads are posted. An error does not quote it, for any password. */
export function endpoint(url: string): string {
  const base = `${url}`.trim();
  if (!/^https?:\/\/[^/@?#\s\\]+(\/[^?#\s\\]*)?$/i.test(base)) {
    throw new Error("url must be like https://telemetry.example.com, with no user or query");
  }
  return new URL(`${base.replace(/(\/v1\/reports)?\/*$/, "")}/v1/reports`).href;
}

/** Take in the replies that wait in a folder, and return their names. */
export function takeReplies(folder: Folder, state: State, now: number): string[] {
  const names = folder.names(REPLY).sort();
  for (const name of names) {
    try {
      const [bodies, response] = JSON.parse(folder.read(name) ?? "");
      takeReply(state, bodies, response, now);
    } catch {
      // A reply that can't be read is as if it had not come, so its uploads are sent again.
    }
  }
  return names;
}

function takeReply(state: State, bodies: string[], response: Response, now: number): void {
  const { status, text, retryAfter } = response;
  const asked = Number(retryAfter) || Date.parse(retryAfter ?? "") / 1000 - now || 0;
  const notBefore = now + Math.min(asked, LONGEST_WAIT);
  const receipt = readReceipt(text, bodies.length);
  if (!receipt) {
    const error = status
      ? `the reply (${status}) was not a Hubbub collector's`
      : `could not reach the collector: ${text}`;
    settle(state.outbox, [], notBefore, error);
    return;
  }
  const done = bodies.filter((_, at) => FINAL.includes(status) && !receipt.retry.includes(at));
  const rejected = JSON.stringify(receipt.rejected).slice(0, 200);
  const isClean = status === 202 && rejected === "{}";
  settle(
    state.outbox,
    done,
    notBefore,
    isClean ? undefined : `the collector answered ${status}: ${rejected}`,
  );
  // A collector has stored an upload, and so has counted this device.
  if (status === 202) state.history.unconfirmed = false;
}

function readReceipt(
  text: string,
  sent: number,
): { rejected: object; retry: number[] } | undefined {
  try {
    const { accepted, duplicates, rejected, retry } = JSON.parse(text);
    const counts = [accepted, duplicates, ...Object.values(rejected)];
    const isReceipt =
      counts.every((count) => isInteger(count, 0, Infinity)) &&
      retry.every((position: unknown) => isInteger(position, 0, sent - 1));
    return isReceipt ? { rejected, retry } : undefined;
  } catch {
    return undefined;
  }
}
