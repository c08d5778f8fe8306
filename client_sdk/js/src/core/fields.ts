/** Checked reading of the tables in a lock, with errors that name the key. */

import type { Fraction } from "./loss.js";

const MAX_MAGNITUDE = 1e15;
const NAME = /^\w[\w.-]{0,63}$/;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Return the error for a lock that is wrong at this `place`. */
export function lockError(place: string, problem: string): Error {
  return new Error(`the lock: ${place}: ${problem}. Make it anew with \`hubbub plan\`.`);
}

const isText = (value: unknown, longest: number): value is string =>
  typeof value === "string" && (value.length <= longest || [...value].length <= longest);

/** One table of a lock. Its `path` says where in the lock it is. */
export class Fields {
  readonly #table: Map<string, unknown>;
  readonly #path: string;

  constructor(table: unknown, path = "") {
    if (!table || typeof table !== "object" || Array.isArray(table)) {
      throw lockError(path || "the top level", "must be a table");
    }
    this.#table = new Map(Object.entries(table));
    this.#path = path;
  }

  has(key: string): boolean {
    return this.#table.has(key);
  }

  /** Throw an error about `key`, unless the condition holds. */
  check(condition: unknown, key: string, problem: string): void {
    if (!condition) throw lockError(this.#pathTo(key), problem);
  }

  /** Throw an error if the table has a key that is not among `keys`. */
  allowOnly(keys: readonly string[]): void {
    for (const key of this.#table.keys()) this.check(keys.includes(key), key, "unknown key");
  }

  child(key: string): Fields {
    return new Fields(this.#table.get(key), this.#pathTo(key));
  }

  children(key: string): Fields[] {
    const tables = this.list(key, 0, Infinity, () => true);
    return tables.map((table, at) => new Fields(table, `${this.#pathTo(key)}[${at}]`));
  }

  /** Read true or false. A missing key is false. */
  boolean(key: string): boolean {
    return this.#read(key, "true or false", (value) => typeof value === "boolean", false);
  }

  integer(key: string, low: number, high: number): number {
    const fits = (value: unknown) => isInteger(value, low, high);
    return this.#read(key, `a whole number from ${low} to ${high}`, fits);
  }

  /** Read an optional text of up to `longest` code points. A missing key is the empty text. */
  text(key: string, longest: number): string {
    return this.#read(key, `text of up to ${longest} characters`, (v) => isText(v, longest), "");
  }

  /** Read one of the `options`. Without a `fallback` the key is required. */
  oneOf<T extends string>(key: string, options: readonly T[], fallback?: T): T {
    const fits = (value: unknown) => options.includes(value as T);
    return this.#read(key, `one of ${options.join(", ")}`, fits, fallback);
  }

  /** Read a name that is safe as a folder's, such as an app's or a metric's. */
  name(key: string): string {
    return this.#read(key, "a plain name", isName);
  }

  /** Read a list of `fewest` to `most` entries, each of which `fits`. */
  list<T>(key: string, fewest: number, most: number, fits: (entry: unknown) => boolean): T[] {
    return this.#read(
      key,
      `a list of ${fewest} to ${most} valid entries`,
      (list) => Array.isArray(list) && isInteger(list.length, fewest, most) && list.every(fits),
    );
  }

  /** Read a list of distinct texts, none of which is empty. */
  items(key: string, fewest = 1, most = 10_000, fits = isItem): string[] {
    const items = this.list<string>(key, fewest, most, fits);
    this.check(new Set(items).size === items.length, key, "repeats an entry");
    return items;
  }

  /** Read a number. A lock keeps it in a string, so that its canonical JSON has no fraction. */
  number(key: string, low = -MAX_MAGNITUDE, high = MAX_MAGNITUDE): number {
    const fits = (value: unknown) => isDecimal(value, low, high);
    return Number(this.#read(key, `a decimal in quotes, from ${low} to ${high}`, fits));
  }

  risingNumbers(key: string): number[] {
    const fits = (entry: unknown) => isDecimal(entry, -MAX_MAGNITUDE, MAX_MAGNITUDE);
    const numbers = this.list(key, 1, 10_000, fits).map(Number);
    const rises = numbers.every((number, at) => !at || number > numbers[at - 1]);
    this.check(rises, key, "must rise");
    return numbers;
  }

  /** Read a fraction above 1, written "numerator/denominator". */
  odds(key: string): Fraction {
    const text = this.#table.get(key);
    const isFraction = typeof text === "string" && /^\d{1,60}\/\d{1,60}$/.test(text);
    const [top, bottom] = isFraction ? text.split("/").map(BigInt) : [0n, 0n];
    this.check(top > bottom && bottom > 0, key, "must be a fraction above 1");
    return [top, bottom];
  }

  #read<T>(key: string, wanted: string, fits: (value: unknown) => boolean, fallback?: T): T {
    const value = this.has(key) ? this.#table.get(key) : fallback;
    this.check(fits(value), key, `must be ${wanted}`);
    return value as T;
  }

  #pathTo(key: string): string {
    return this.#path ? `${this.#path}.${key}` : key;
  }
}

/** Tell whether a value is safe as a folder's name. */
export const isName = (value: unknown): boolean => typeof value === "string" && NAME.test(value);

/** Tell whether a value is a whole number from `low` to `high`. */
export const isInteger = (value: unknown, low: number, high: number): boolean =>
  Number.isInteger(value) && (value as number) >= low && (value as number) <= high;

const isItem = (value: unknown): boolean => value !== "" && isText(value, 200);

const isDecimal = (value: unknown, low: number, high: number): boolean =>
  typeof value === "string" && DECIMAL.test(value) && +value >= low && +value <= high;
