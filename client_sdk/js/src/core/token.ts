/** The token mechanism, which randomizes a set or a flag that is followed through its period. */

import { type Bytes, bigEndian } from "./bytes.js";
import { type Below, drawIndex } from "./draw.js";
import type { Fields } from "./fields.js";
import type { Fraction } from "./loss.js";

/** The number of check-ins in a period. The last is the closing one, which is made after it. */
export const CHECK_INS = 8;

export interface Token {
  odds: Fraction;
  /** Draw a period's secret ticket: the ranks are numbered first, then the pairs, then silence. */
  drawTicket(below: Below): number;
  /**
   * Return the report of check-in `number`. It covers the items `fresh`, in rising order, and the
   * earlier check-ins covered `seen` others.
   */
  tell(ticket: number, number: number, seen: number, fresh: number[], below: Below): Bytes;
}

/**
 * Read the token of a metric with so many `items`, of which the first `cap` that a device records
 * count. If the cap is below the items, one more symbol stands for "more than the cap".
 *
 * All of a period's check-ins together name at most one of the D symbols. With m ranks, K check-ins
 * and odds R, the device draws one ticket before it knows what it will record:
 *
 *     ticket                        weight of each   the device says
 *     rank j, for j from 1 to m     R - 1            the symbol that takes rank j, when it does
 *     (k, symbol), for each pair    1                that symbol at check-in k, if it makes k
 *     silence                       m                nothing
 *
 * The weights add up to mR + KD whatever the device records, and which check-ins it makes does not
 * depend on that either. "This symbol at check-in k" has a weight from 1 to R. "Nothing throughout"
 * has one from m + u to mR + u, where u is the weight of the check-ins that were not made. So the
 * whole period loses ln R. A second token, or a second ticket, would break that.
 */
export function readToken(fields: Fields, items: number, cap: number): Token {
  fields.oneOf("name", ["token"]);
  fields.allowOnly(["name", "odds"]);
  const odds = fields.odds("odds");
  const hasCap = cap < items;
  const [symbols, ranks] = [items + Number(hasCap), cap + Number(hasCap)];
  const pairs = CHECK_INS * symbols;

  function drawTicket(below: Below): number {
    const [rankWeight, pairWeight] = [odds[0] - odds[1], odds[1]];
    const point = below(BigInt(ranks) * odds[0] + BigInt(pairs) * pairWeight);
    const pastRanks = point - BigInt(ranks) * rankWeight;
    if (pastRanks < 0) return Number(point / rankWeight);
    return ranks + Math.min(Number(pastRanks / pairWeight), pairs);
  }

  /** Rank the new items in a uniformly random order, by the start of a Fisher-Yates shuffle. */
  function nextRanks(fresh: number[], seen: number, below: Below): number[] {
    const [order, room] = [[...fresh], cap - seen];
    for (let at = 0; at < Math.min(room, order.length - 1); at++) {
      const other = at + drawIndex(order.length - at, below);
      [order[at], order[other]] = [order[other], order[at]];
    }
    if (room < 0) return [];
    return hasCap && room < order.length ? [...order.slice(0, room), items] : order.slice(0, room);
  }

  const tell: Token["tell"] = (ticket, number, seen, fresh, below) => {
    const ranked = nextRanks(fresh, seen, below);
    const isThisPair = Math.floor((ticket - ranks) / symbols) === number - 1;
    let said = symbols; // which stands for nothing
    if (ticket < ranks) said = ranked[ticket - seen] ?? said;
    else if (isThisPair) said = (ticket - ranks) % symbols;
    return bigEndian(said, symbols > 255 ? 2 : 1);
  };

  return { odds, drawTicket, tell };
}
