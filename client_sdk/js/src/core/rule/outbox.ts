/** Sealed uploads that wait to be sent, and when to try next. */

import { sum } from "../lists.js";
import { CLOCK_SLACK, DAY } from "../periods.js";

const MAX_UPLOADS = 200;
// Browsers give a whole origin about 5 MB, and send at most 64 KiB for a page that is closing.
const MAX_DIGITS = 2 * 256 * 1024;
const BATCH_DIGITS = 2 * 16 * 1024;
const FIRST_WAIT = 60;
export const LONGEST_WAIT = DAY;
export const UNANSWERED = "the collector has not answered";

export interface SealedUpload {
  /** How many periods the device had sealed by then. */
  number: number;
  start: number;
  end: number;
  /** In hexadecimal. */
  body: string;
}

export interface Outbox {
  uploads: SealedUpload[];
  /** The requests since the last one that settled an upload. */
  failures: number;
  /** No request is made before this time. */
  retryAt?: number;
  /** What went wrong with the last request. */
  error?: string;
}

/** Queue an upload. An old one is given up after 200 later ones, or when they fill the room. */
export function addToOutbox(outbox: Outbox, upload: SealedUpload): void {
  const kept = outbox.uploads.filter((each) => each.number > upload.number - MAX_UPLOADS);
  kept.push(upload);
  while (sum(kept.slice(1).map((each) => each.body.length)) >= MAX_DIGITS) kept.shift();
  outbox.uploads = kept;
}

/** Return the oldest uploads, as many as one request takes, but none from the future. */
export function nextBatch(outbox: Outbox, now: number): SealedUpload[] {
  let digits = 0;
  return outbox.uploads.filter((upload) => {
    const fits = upload.start <= now + CLOCK_SLACK && digits < BATCH_DIGITS;
    if (fits) digits += upload.body.length;
    return fits;
  });
}

/** Return the time of the next request, or infinity if there is nothing to send. */
export function nextRequestAt(outbox: Outbox, now: number): number {
  if (!nextBatch(outbox, now).length) return Infinity;
  // A wait longer than any that is ever set comes from a clock that has since gone back.
  const { retryAt = now } = outbox;
  return retryAt > now + LONGEST_WAIT + CLOCK_SLACK ? now : retryAt;
}

/**
 * Count a request as failed before it is made. Other processes then stay away meanwhile, and later
 * runs back off even if this one dies before the reply. `jitter` is from 0 to 1.
 */
export function expectFailure(outbox: Outbox, now: number, jitter: number): void {
  const wait = FIRST_WAIT * 4 ** Math.min(outbox.failures++, 6) * (1 + jitter);
  outbox.retryAt = now + Math.min(wait, LONGEST_WAIT);
  outbox.error = UNANSWERED;
}

/** Take in a reply. The uploads with the bodies in `done` will never need sending again. */
export function settle(outbox: Outbox, done: string[], notBefore: number, error?: string): void {
  outbox.uploads = outbox.uploads.filter((upload) => !done.includes(upload.body));
  outbox.error = error;
  if (done.length) outbox.failures = 0;
  outbox.retryAt = done.length ? undefined : outbox.retryAt && Math.max(outbox.retryAt, notBefore);
}
