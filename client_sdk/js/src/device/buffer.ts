/** Records in memory, between `record()` and the next save. */

import type { Metric } from "../core/metrics/metric.js";
import { HOUR } from "../core/periods.js";

const MAX_HOURS = 48; // more pile up only while nothing can be saved

/** One metric's held value in one hour. Every period is made of whole hours. */
export type Recorded = [hour: number, metric: string, held: unknown];

export class RecordBuffer {
  readonly #hours = new Map<number, Map<Metric, unknown>>();

  get isEmpty(): boolean {
    return !this.#hours.size;
  }

  /** Merge a record, which was made at `moment`, with the others of its hour and metric. */
  add(metric: Metric, held: unknown, moment: number): void {
    const number = Math.floor(moment / HOUR);
    let values = this.#hours.get(number);
    if (!values) {
      values = new Map();
      this.#hours.set(number, values);
      if (this.#hours.size > MAX_HOURS) this.#hours.delete([...this.#hours.keys()][0]);
    }
    const earlier = values.get(metric);
    values.set(metric, earlier === undefined ? held : metric.merge(earlier, held));
  }

  /** Return all the records, and keep them. */
  peek(): Recorded[] {
    return [...this.#hours].flatMap(([number, values]) =>
      [...values].map(([metric, held]): Recorded => [number * HOUR, metric.name, held]),
    );
  }

  clear(): void {
    this.#hours.clear();
  }
}
