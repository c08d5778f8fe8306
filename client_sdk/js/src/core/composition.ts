/** How the privacy loss of many answers adds up. It is for `status`, and decides nothing. */

import { sum } from "./lists.js";

/** The probability of each total privacy loss. */
type Losses = Map<number, number>;

const SLACK = 1e-6; // the part of delta that pays for rounding, and for outcomes too rare to list
const GRID_CELLS = 20_000;

/**
 * Return the least epsilon at `delta` after so many answers at each pure epsilon.
 *
 * Randomized response is the worst pure mechanism: its loss is +e with odds exp(e) to 1, and
 * otherwise -e. With L the sum of the losses, epsilon holds at
 * delta = E[max(0, 1 - exp(epsilon - L))]. With several epsilons, losses are rounded up to a grid,
 * which can only overstate the result.
 */
export function optimalEpsilon(spent: [epsilon: number, answers: number][], delta: number): number {
  const added = sum(spent.map(([epsilon, answers]) => epsilon * answers));
  if (!delta || !added) return added;
  const parts = spent.filter(([epsilon]) => epsilon);
  const negligible = (delta * SLACK) / 2 / sum(parts.map(([, answers]) => answers + 1));
  const step = added / GRID_CELLS;
  let losses: Losses = new Map([[0, 1]]);
  for (const [epsilon, answers] of parts) {
    const combined: Losses = new Map();
    let logChance = -answers * Math.log1p(Math.exp(-epsilon));
    for (let lies = 0; lies <= answers; lies++) {
      const chance = Math.exp(logChance);
      for (const [earlier, itsChance] of chance > negligible ? losses : []) {
        const exact = earlier + (answers - 2 * lies) * epsilon;
        const loss = parts.length > 1 ? Math.ceil(exact / step) * step : exact;
        combined.set(loss, (combined.get(loss) ?? 0) + chance * itsChance);
      }
      logChance += Math.log((answers - lies) / (lies + 1)) - epsilon;
    }
    losses = combined;
  }
  return Math.min(added, leastEpsilon(losses, delta * (1 - SLACK)));
}

/** Between one loss and the next, delta is `above - discounted * exp(epsilon - loss)`. */
function leastEpsilon(losses: Losses, delta: number): number {
  const falling = [...losses].filter(([loss]) => loss > 0).sort(([a], [b]) => b - a);
  let [above, discounted] = [0, 0];
  for (const [at, [loss, chance]] of falling.entries()) {
    above += chance;
    discounted += chance;
    const atLower = discounted * Math.exp((falling[at + 1]?.[0] ?? 0) - loss);
    if (above - atLower > delta) return loss + Math.log((above - delta) / discounted);
    discounted = atLower;
  }
  return 0;
}
