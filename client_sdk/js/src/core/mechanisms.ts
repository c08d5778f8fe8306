/** The ways of turning a metric's symbols into a report. None knows the metric's type. */

import { type Bytes, bigEndian } from "./bytes.js";
import { type Below, distinct, weighted } from "./draw.js";
import type { Fields } from "./fields.js";
import { range, rising } from "./lists.js";
import type { Fraction } from "./loss.js";

export interface Mechanism {
  /** The largest ratio of a report's probabilities under two inputs. */
  odds: Fraction;
  /** Randomize the held symbols, which are in rising order. */
  report(held: number[], below: Below): Bytes;
}

/**
 * Read the subset mechanism, which turns `members` held symbols, out of `symbols`, into a random
 * subset of `size` symbols.
 *
 * A subset that shares at least `threshold` symbols with the held ones has the weight `odds`, and
 * any other has the weight 1. The number of subsets of each kind depends on how many symbols are
 * held and not on which, so the total weight is the same for every input. The probabilities of one
 * subset under two inputs therefore differ by a factor of at most `odds`.
 */
export function readSubset(fields: Fields, symbols: number, members = 1): Mechanism {
  fields.oneOf("name", ["subset"]);
  fields.allowOnly(["name", "size", "threshold", "odds"]);
  const size = fields.integer("size", 1, symbols - 1);
  const others = symbols - members;
  const [fewest, most] = [Math.max(0, size - others), Math.min(members, size)];
  const threshold = fields.integer("threshold", fewest + 1, most);
  const odds = fields.odds("odds");

  function overlapWeights(): bigint[] {
    let ways = choose(members, fewest) * choose(others, size - fewest);
    return range(most - fewest + 1).map((step) => {
      const shared = fewest + step;
      const weight = ways * odds[shared >= threshold ? 0 : 1];
      ways *= BigInt((members - shared) * (size - shared));
      ways /= BigInt((shared + 1) * (others - size + shared + 1));
      return weight;
    });
  }

  function report(held: number[], below: Below): Bytes {
    const shared = fewest + weighted(overlapWeights(), below);
    const isHeld = new Set(held);
    const notHeld = range(symbols).filter((symbol) => !isHeld.has(symbol));
    const subset = [
      ...distinct(shared, members, below).map((at) => held[at]),
      ...distinct(size - shared, others, below).map((at) => notHeld[at]),
    ];
    return encodeSubset(rising(subset), symbols);
  }

  return { odds, report };
}

/**
 * Read discrete Laplace jitter, which moves a level by k steps with a probability in proportion to
 * step_odds ** -|k|, and then clamps it.
 *
 * Two inputs lie at most `levels` - 1 steps apart, so the probabilities of an outcome differ by at
 * most step_odds ** (levels - 1). Clamping is done to the outcome alone, and can't raise that.
 */
export function readLaplace(fields: Fields, levels: number): Mechanism {
  fields.allowOnly(["name", "step_odds"]);
  const [near, far] = fields.odds("step_odds");
  const last = BigInt(levels - 1);

  function report([level]: number[], below: Below): Bytes {
    const weights = range(levels).map((outcome) => {
      const steps = BigInt(Math.abs(outcome - level));
      const isEnd = outcome === 0 || outcome === levels - 1; // an end takes its whole tail
      return far ** steps * near ** (last - steps) * (isEnd ? near : near - far);
    });
    return [weighted(weights, below)];
  }

  return { odds: [near ** last, far ** last], report };
}

/** Return the symbols one after another, or as a bitmap where that is shorter. */
function encodeSubset(subset: number[], symbols: number): Bytes {
  const width = symbols > 256 ? 2 : 1;
  const bitmap = Array<number>(Math.ceil(symbols / 8)).fill(0);
  if (bitmap.length >= subset.length * width) return subset.flatMap((s) => bigEndian(s, width));
  for (const symbol of subset) bitmap[symbol >> 3] |= 1 << (symbol & 7);
  return bitmap;
}

const choose = (among: number, count: number): bigint =>
  range(count).reduce((ways, at) => (ways * BigInt(among - at)) / BigInt(at + 1), 1n);
