/** Small helpers for arrays. */

/** Return the integers from 0 up to, but not including, `length`. */
export const range = (length: number): number[] => [...Array(length).keys()];

/** Return the numbers in rising order. */
export const rising = (numbers: Iterable<number>): number[] => [...numbers].sort((a, b) => a - b);

/** Add up the numbers. */
export const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Return the members of `one` that `other` has too. */
export const common = <T>(one: readonly T[], other: readonly T[]): T[] =>
  one.filter((each) => other.includes(each));

/** Return the members of `one` that `other` lacks. */
export const without = <T>(one: readonly T[], other: readonly T[]): T[] =>
  one.filter((each) => !other.includes(each));

/** Tell whether two values have the same JSON. */
export const isSame = (one: unknown, other: unknown): boolean =>
  JSON.stringify(one) === JSON.stringify(other);
