/** Reading the test vectors that every SDK shares. tests/vectors/README.md describes them. */

import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { type Plan, readPlan } from "../src/core/plan.js";

// biome-ignore lint/suspicious/noExplicitAny: the vectors are JSON of many shapes
export type Json = any;

// npm runs the tests in the package's folder.
const FOLDER = "../../tests/vectors";

/** Return the contents of one of the vectors' files. */
export const vector = (name: string): Json => JSON.parse(readFileSync(`${FOLDER}/${name}`, "utf8"));

/** Each life that local mode can play, with its name. */
export const LIVES: [string, Json][] = readdirSync(`${FOLDER}/lives`)
  .map((name): [string, Json] => [name, vector(`lives/${name}`)])
  .filter(([, life]) => !life.needs);

/** Return the lock of a recipe, in the format that it was written in. */
export function writtenLock(recipe: Json): Json {
  const lock = vector(`locks/${recipe.from}.json`);
  for (const [pointer, value] of Object.entries(recipe.with ?? {})) {
    const steps = pointer.slice(1).split("/");
    const key = steps.pop() as string;
    const table = steps.reduce((inner, step) => inner[step], lock);
    if (value !== null) table[key] = value;
    else if (Array.isArray(table)) table.splice(Number(key), 1);
    else delete table[key];
  }
  return lock;
}

/** Return the lock of a recipe, turned into format 3 if it is older. */
export function lockFrom(recipe: Json): Json {
  const { metrics_per_upload, ...lock } = writtenLock(recipe);
  if (lock.format === 1) {
    const tickets = Object.fromEntries(lock.metrics.map((it: Json) => [it.name, it.tickets]));
    for (const metric of lock.metrics) delete metric.tickets;
    lock.draws = [{ due: [lock.period], metrics_per_upload, tickets }];
  }
  return { ...lock, format: Math.max(lock.format, 3) };
}

/** Read a lock, and give the plan its digest. */
export function planOf(lock: Json): Plan {
  const plan = readPlan(lock);
  plan.digest = createHash("sha256").update(plan.canonical).digest("hex").slice(0, 32);
  return plan;
}

/** Return the Unix time of a date, or of a date and time, in UTC. */
export const seconds = (time: string): number => Date.parse(time) / 1000;

/** Return the body that an upload of a life has under format 3. */
export function bodyOf(upload: Json, life: Json): string {
  const recipe = life.locks[upload.lock];
  if (upload.body.startsWith("9703")) return upload.body;
  // Format 1 sends no marks. Under format 3 its uploads say that their own period is due.
  const marks = upload.body.startsWith("9601") ? { day: "02", week: "04" } : undefined;
  const rest = upload.body.slice(40) + (marks?.[upload.marks.due[0] as "day" | "week"] ?? "");
  return `9703c410${planOf(lockFrom(recipe)).digest}${rest}`;
}

/** Return a function that gives the bodies that each event of a life delivers, in turn. */
export function deliveries(life: Json): (event: Json, isDown: boolean) => string[] {
  const bodies = new Map<string, string>();
  return (event, isDown) => {
    const sealed = (event.seals ?? []).map((upload: Json) => {
      const number = upload.marks.check_in;
      bodies.set(number ? `${upload.period} #${number}` : upload.period, bodyOf(upload, life));
      return bodyOf(upload, life);
    });
    return event.delivers?.map((name: string) => bodies.get(name)) ?? (isDown ? [] : sealed);
  };
}
