/** Privacy loss in integer arithmetic, rounded so that it is never understated. */

export type Fraction = [numerator: bigint, denominator: bigint];

const ONE = 1n << 192n;

/** Return a finite double as an exact fraction, whose denominator is the least power of two. */
export function exactly(number: number): Fraction {
  let [scaled, denominator] = [number, 1n];
  while (!Number.isInteger(scaled)) {
    scaled *= 2;
    denominator *= 2n;
  }
  return [BigInt(scaled), denominator];
}

/** Tell whether `loss` is above `limit` by more than the last bits of a double. */
export const exceeds = (loss: number, limit: number): boolean => loss > limit * (1 + 1e-12);

/** Tell whether `spent` is at most `limit` to nine places, so that three times 0.1 fits in 0.3. */
export const isWithin = (spent: number, limit: number): boolean => spent - limit < 5e-10;

/**
 * Tell whether the `count` largest of these odds multiply to no more than e ** epsilon.
 *
 * The power is a Taylor series with every term rounded down, and the odds are rounded up.
 */
export function oddsAreWithin(odds: Fraction[], count: number, epsilon: number): boolean {
  const [numerator, denominator] = exactly(epsilon);
  let [top, bottom] = [0n, ONE];
  for (let term = ONE, order = 1n; term; order++) {
    top += term;
    term = (term * numerator) / (denominator * order);
  }
  const scaled = odds.map(([a, b]) => (a * ONE + b - 1n) / b).sort((a, b) => Number(a - b));
  for (const factor of scaled.slice(-count)) {
    bottom *= factor;
    top *= ONE;
  }
  return bottom <= top;
}
