/** A lock's JSON: strict parsing, and the canonical form (RFC 8785) that its digest is of. */

import { lockError } from "./fields.js";

// A string, with the colon after it if it is a key; or a number with a fraction or an exponent.
const TOKENS = /"(?:[^"\\]|\\.)*"(\s*:)?|-?\d+[.eE][\d.eE+-]*/g;

/** Return a lock's contents and its canonical JSON, from its text, its bytes or its parsed JSON. */
export function parseLock(given: unknown): [contents: unknown, canonical: string] {
  const lock = ArrayBuffer.isView(given) ? new TextDecoder().decode(given as Uint8Array) : given;
  // The Python SDK takes a path, so that is an easy mistake, and a new lock would not mend it.
  if (lock instanceof URL || (typeof lock === "string" && /\.(lock|json)$/.test(lock))) {
    throw new Error("the lock: give the file's contents, not its path");
  }
  try {
    const text = typeof lock === "string" ? lock.replace(/^\ufeff/, "") : JSON.stringify(lock);
    JSON.parse(text);
    // `JSON.parse` reads 100.0 as the integer 100. A lock may hold no such number, so it is turned
    // into one that every field refuses.
    const contents = JSON.parse(
      text.replace(TOKENS, (token) => (token[0] === '"' ? token : "0.5")),
    );
    const canonical = canonicalJson(contents);
    // Of a key that is given twice, a person would read the first value and JSON the last.
    if (countKeys(text) !== countKeys(canonical)) throw new Error("a key is given twice");
    return [contents, canonical];
  } catch (error) {
    throw lockError("not a lock", (error as Error).message);
  }
}

function canonicalJson(value: unknown): string {
  if (typeof value === "string" && /[\ud800-\udfff]/u.test(value)) {
    throw new Error("it has a lone surrogate");
  }
  if (Array.isArray(value)) return `[${value.map(canonicalJson)}]`;
  if (!value || typeof value !== "object") return JSON.stringify(value);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map((entry) => entry.map(canonicalJson).join(":"))}}`;
}

const countKeys = (json: string): number =>
  [...json.matchAll(TOKENS)].filter(([, colon]) => colon).length;
