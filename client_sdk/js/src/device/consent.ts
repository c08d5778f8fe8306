/** The user's answer. Each yes counts only for plans that keep within the terms it was given on. */

import type { Plan } from "../core/plan.js";
import { naming } from "../core/protection.js";
import { objection, type Terms, termsOf, withYes } from "../core/terms.js";
import { readStored, writeStored } from "./files.js";
import type { Folder } from "./host.js";

const IN = "opted-in";
const OUT = "opted-out";

export type Answer = "unasked" | "in" | "out";

/** The answer is looked up each time, since another process or tab may have changed it. */
export class Consent {
  readonly #places: Folder[];
  readonly #plan?: Plan;
  readonly #needsYes: boolean;
  #hasUnsavedNo = false;

  /**
   * `places` has the app's own folder first. The others are where its answer may have been saved:
   * under its former names, or by a run that could not read its lock, and so had no `plan`.
   */
  constructor(places: Folder[], needsYes: boolean, plan?: Plan) {
    this.#places = places;
    this.#needsYes = needsYes;
    this.#plan = plan;
  }

  /** Return the answer, and why the client must be off, if it must. */
  standing(): [answer: Answer, offBecause?: string] {
    if (this.#hasUnsavedNo || this.#places.some((place) => place.read(OUT) !== undefined)) {
      return ["out", "the user opted out"];
    }
    const agreed = this.#agreed();
    if (!agreed || !this.#plan) {
      return ["unasked", this.#needsYes ? "the user has not opted in" : undefined];
    }
    const reason = agreed.length
      ? objection(termsOf(this.#plan), agreed)
      : "the terms that the user agreed to can't be read";
    return [reason ? "unasked" : "in", reason];
  }

  /** Save a yes to the plan's terms, and remove any no. */
  give(plan: Plan): void {
    writeStored(this.#places[0], IN, withYes(termsOf(plan), this.#agreed() ?? []), true);
    for (const place of this.#places) place.remove(OUT);
    this.#hasUnsavedNo = false;
  }

  /** Save a no. If that throws an error, the no still holds for this client. */
  withdraw(): void {
    this.#hasUnsavedNo = true;
    this.#places[0].write(OUT, "", true);
    for (const place of this.#places) place.remove(IN);
    this.#hasUnsavedNo = false;
  }

  /** Save each yes under the app's own name, and tie those without a recipient to the plan's. */
  settle({ protection: { recipient } }: Plan): void {
    const named = this.#agreed()?.map((terms) => ({
      ...terms,
      protection: naming(terms.protection, recipient),
    }));
    if (named?.length) writeStored(this.#places[0], IN, named, true);
  }

  /** Return the terms of each yes: none if they are damaged, and `undefined` without a yes. */
  #agreed(): Terms[] | undefined {
    for (const place of this.#places) {
      const agreed = readStored<Terms[]>(place, IN);
      if (agreed !== undefined) return agreed ?? [];
    }
    return undefined;
  }
}
