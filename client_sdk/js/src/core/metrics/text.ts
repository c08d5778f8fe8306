/**
 * A string that nobody lists beforehand. A device draws one row of a table, hashes its string to
 * one of that row's cells, and randomizes the cell. The row is uniform whatever the device holds,
 * so a report loses no more than the subset mechanism does.
 */

import { toHex, utf8 } from "../bytes.js";
import { drawIndex } from "../draw.js";
import type { Fields } from "../fields.js";
import { readSubset } from "../mechanisms.js";
import { allowKeys, type Behaviour } from "./metric.js";

const CELLS = 512; // the symbol after them stands for "nothing recorded"
const CODE_POINTS_READ = 256;
const JOINER = "\u200d";

/** Read a text metric. It is held as the normalized string, and an empty one reports nothing. */
export function readText(fields: Fields): Behaviour<string> {
  allowKeys(fields, "max_length");
  const maxLength = fields.integer("max_length", 4, 64);
  const countingRows = Math.max(16, Math.ceil((2 * maxLength) / 3));
  const subset = readSubset(fields.child("mechanism"), CELLS + 1);
  return {
    question:
      `a text of up to ${maxLength} bytes. One upload tells little of it, but a text that is in ` +
      "many uploads, even one device's, can be read",
    takes: "a string",
    meaning: maxLength,
    mechanism: {
      odds: subset.odds,
      report: ([row, cell], below) => [row, ...subset.report([cell], below)],
    },
    hold: (value, refuse) =>
      typeof value === "string" ? normalize(value, maxLength) : refuse(value),
    symbols(held, below) {
      const row = drawIndex(4 * countingRows, below);
      return [row, held ? cellOf(utf8(held), row, 3 * countingRows) : CELLS];
    },
  };
}

/** Return the text in NFC, cut to `maxLength` bytes of UTF-8, if possible between characters. */
function normalize(text: string, maxLength: number): string {
  const start = text.slice(0, 2 * CODE_POINTS_READ);
  if (/^[ -~]*$/.test(start)) return start.slice(0, maxLength);
  const read = [...start].slice(0, CODE_POINTS_READ).join("");
  const points = [...read.replace(/[\ud800-\udfff]/gu, "\ufffd").normalize()];
  let bytes = 0;
  const fits = points.findIndex((point) => {
    bytes += utf8(point).length;
    return bytes > maxLength;
  });
  if (fits < 0) return points.join("");
  let end = fits;
  while (end && continuesCharacter(points, end)) end--;
  return points.slice(0, end || fits).join("");
}

/** Tell whether a reader sees this code point and the one before it as one character. */
function continuesCharacter(points: string[], at: number): boolean {
  const isFlagHalf = (point: string) => /[\u{1f1e6}-\u{1f1ff}]/u.test(point);
  if (isFlagHalf(points[at])) return points.slice(0, at).filter(isFlagHalf).length % 2 === 1;
  // A mark, a skin tone, or a tag as in the flag of Wales.
  const isModifier = /\p{M}|[\u{1f3fb}-\u{1f3ff}]|[\u{e0020}-\u{e007f}]/u.test(points[at]);
  return isModifier || points[at] === JOINER || points[at - 1] === JOINER;
}

/** Hash a prefix of the text, which is longer in each spelling row and whole in the other rows. */
function cellOf(text: Uint8Array, row: number, spellingRows: number): number {
  const depth = 3 + Math.floor((2 * text.length * row) / spellingRows);
  let hash = mix(BigInt(text.length));
  for (const nibble of toHex(text).slice(0, depth)) hash = mix(hash + BigInt(`0x${nibble}`));
  return Number(mix(hash + BigInt(row + 1) * 0x9e3779b97f4a7c15n) >> 55n);
}

/** Scramble a word with SplitMix64. Privacy does not rest on this hash; only accuracy does. */
function mix(input: bigint): bigint {
  let word = BigInt.asUintN(64, input);
  word = BigInt.asUintN(64, (word ^ (word >> 30n)) * 0xbf58476d1ce4e5b9n);
  word = BigInt.asUintN(64, (word ^ (word >> 27n)) * 0x94d049bb133111ebn);
  return word ^ (word >> 31n);
}
