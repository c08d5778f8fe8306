/** Sets, choices and flags: the types whose answers the plan lists. */

import { distinct } from "../draw.js";
import type { Fields } from "../fields.js";
import { range, rising, without } from "../lists.js";
import { readToken } from "../token.js";
import { allowKeys, type Behaviour, OTHER, subsetOrNone } from "./metric.js";

const LISTED = "the items that the plan lists";

/** Read a set. Its symbols are the items and then, unless it is followed, `max_items` dummies. */
export function readSet(fields: Fields): Behaviour<string[]> {
  allowKeys(fields, "items", "max_items", "other", "followed");
  const { items, symbolOf, itemOf } = readItems(fields);
  const cap = fields.integer("max_items", 1, items.length);
  const followed = fields.boolean("followed");
  const hold: Behaviour<string[]>["hold"] = (value, refuse) => {
    const held: string[] = [];
    for (const member of Array.isArray(value) || value instanceof Set ? value : [value]) {
      const item = itemOf(member) ?? refuse(member);
      if (item && !held.includes(item)) held.push(item);
    }
    return unlessEmpty(held);
  };
  return {
    question: `which of these were used: ${items.join(", ")}`,
    things: followed ? 1 : cap,
    takes: LISTED,
    token: followed ? readToken(fields.child("mechanism"), items.length, cap) : undefined,
    mechanism: followed ? undefined : subsetOrNone(fields, items.length + cap, cap),
    hold,
    merge: (earlier, later) =>
      later.every((item) => earlier.includes(item))
        ? earlier
        : [...new Set([...earlier, ...later])],
    adopt: (stored) => [
      hold(stored, () => undefined),
      unlessEmpty(stored.filter((item) => !itemOf(item))),
    ],
    shown: (held) => [...held].sort(),
    newlyUsed: (held, earlier = []) => unlessEmpty(without(held, earlier)),
    symbols(held = [], below) {
      const used = rising(held.map(symbolOf));
      if (followed) return used;
      if (used.length > cap) return distinct(cap, used.length, below).map((at) => used[at]);
      // Dummies are taken in order, so the first is held exactly when the set is below its cap.
      return [...used, ...range(cap - used.length).map((dummy) => items.length + dummy)];
    },
    part: (item = "") =>
      items.includes(item)
        ? { values: [true, false], position: (held) => (held?.includes(item) ? 0 : 1) }
        : undefined,
  };
}

/** Read a choice. Its symbols are the items, and then one for "nothing recorded". */
export function readChoice(fields: Fields): Behaviour<string> {
  allowKeys(fields, "items", "other");
  const { items, symbolOf, itemOf } = readItems(fields);
  const position = (held?: string) => (held ? symbolOf(held) : items.length);
  return {
    question: `one of: ${items.join(", ")}`,
    takes: `one of ${LISTED}`,
    mechanism: subsetOrNone(fields, items.length + 1),
    hold: (value, refuse) => itemOf(value) ?? refuse(value),
    adopt: (stored) => (itemOf(stored) ? [itemOf(stored)] : [undefined, stored]),
    symbols: (held) => [position(held)],
    part: (item) => (item === undefined ? { values: [...items, null], position } : undefined),
  };
}

/** Read a flag. Symbol 0 is true and symbol 1 is not. A followed flag is a set of one item. */
export function readFlag(fields: Fields): Behaviour<boolean> {
  allowKeys(fields, "followed");
  const [followed, sticky] = [fields.boolean("followed"), fields.boolean("sticky")];
  const position = (held?: boolean) => (held ? 0 : 1);
  return {
    question: "yes or no",
    takes: "true or false",
    token: followed ? readToken(fields.child("mechanism"), 1, 1) : undefined,
    mechanism: followed ? undefined : subsetOrNone(fields, 2),
    hold: (value, refuse) => (typeof value === "boolean" ? value : refuse(value)),
    // An event that happened stays happened. A sticky flag is a setting, and can be unset.
    merge: (earlier, later) => later || (earlier && !sticky),
    newlyUsed: (held, earlier) => (held && !earlier) || undefined,
    symbols: (held) => (followed && !held ? [] : [position(held)]),
    part: (item) => (item === undefined ? { values: [true, false], position } : undefined),
  };
}

function readItems(fields: Fields) {
  const items = fields.items("items");
  const symbols = new Map(items.map((item, symbol) => [item, symbol]));
  const other = fields.boolean("other") ? OTHER : undefined;
  fields.check(!other || symbols.has(other), "items", "must include other");
  return {
    items,
    symbolOf: (item: string) => symbols.get(item) as number,
    /** Return the item that a value counts as, if any. */
    itemOf(value: unknown): string | undefined {
      if (typeof value !== "string") return undefined;
      return symbols.has(value) ? value : other;
    },
  };
}

const unlessEmpty = (items: string[]) => (items.length ? items : undefined);
