/** Exact random draws, in integers, from one source. No float decides an outcome. */

import { toHex } from "./bytes.js";
import { range, rising, sum } from "./lists.js";

/** Returns a uniform integer from 0 to `bound` - 1. */
export type Below = (bound: bigint) => bigint;

/** Return bytes from the system's cryptographic source. */
export const randomBytes = (length: number): number[] => [
  ...crypto.getRandomValues(new Uint8Array(length)),
];

/** Draw from the system's source. A draw past the bound is made again, so none is favoured. */
export const systemBelow: Below = (bound) => {
  const bits = bound.toString(2).length;
  for (;;) {
    const drawn = BigInt.asUintN(bits, BigInt(`0x${toHex(randomBytes(Math.ceil(bits / 8)))}`));
    if (drawn < bound) return drawn;
  }
};

/** Draw an index into something of this `length`. */
export const drawIndex = (length: number, below: Below): number => Number(below(BigInt(length)));

/** Draw `count` distinct indexes below `among`, in rising order (Floyd's algorithm). */
export function distinct(count: number, among: number, below: Below): number[] {
  const chosen = new Set<number>();
  for (let top = among - count; top < among; top++) {
    const pick = drawIndex(top + 1, below);
    chosen.add(chosen.has(pick) ? top : pick);
  }
  return rising(chosen);
}

/** Draw an index, with a probability in proportion to its weight. */
export function weighted(weights: bigint[], below: Below): number {
  let ticket = below(weights.reduce((a, b) => a + b));
  return weights.findIndex((weight) => {
    ticket -= weight;
    return ticket < 0;
  });
}

/**
 * Draw `count` distinct indexes, each with a probability in proportion to its tickets.
 *
 * The tickets lie in a row, and `count` evenly spaced pointers land on it at a random offset. No
 * index holds more tickets than the spacing, so none is hit twice.
 */
export function systematic(tickets: number[], count: number, below: Below): number[] {
  const holders = range(tickets.length).filter((index) => tickets[index]);
  if (count === holders.length) return holders;
  const spacing = sum(tickets) / count;
  let pointer = drawIndex(spacing, below);
  return holders.filter((index) => {
    pointer -= tickets[index];
    const isHit = pointer < 0;
    if (isHit) pointer += spacing;
    return isHit;
  });
}
