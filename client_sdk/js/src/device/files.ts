/**
 * What an app's folder holds, and in which form.
 *
 *     state        The rule's state, with a copy of each lock that it names. No raw value.
 *     values       The raw values. They are apart, so that no fault in saving them touches the state.
 *     spill-*      Records that a run put down while another held the lock.
 *     reply-*      A collector's response that no run has yet taken in.
 *     draft-*      A file that is being written without the lock, or whose writer was killed.
 *     first-run    The key of an open period that sends early, and the id of its first run.
 *     opted-in     The terms of each yes.
 *     opted-out    Nothing. Its presence is the answer, so damage can't undo an opt-out.
 */

import { checksum } from "../core/bytes.js";
import { drawIndex, systemBelow } from "../core/draw.js";
import { type Plan, readPlan } from "../core/plan.js";
import { emptyState, type State } from "../core/rule/state.js";
import { noValues, type Values } from "../core/rule/values.js";
import type { Folder } from "./host.js";

const STORED_FORMAT = 3;
export const SPILL = "spill-";
export const DRAFT = "draft-";
export const REPLY = "reply-";
/** What `readStored` returns for a text whose checksum is wrong. */
export const DAMAGED = null;

// A run reads the same state several times, and need check it only once.
let intactState: string | undefined;

/** Read what `writeStored` wrote. Returns `undefined` if there is nothing under that name. */
export function readStored<T>(folder: Folder, name: string): T | undefined | typeof DAMAGED {
  const text = folder.read(name);
  if (text === undefined) return text;
  const [sum, json] = text.split("\n");
  if (text !== intactState && (!json || sum !== checksum(json))) return DAMAGED;
  if (name === "state") intactState = text;
  const [format, contents] = JSON.parse(json);
  if (format > STORED_FORMAT) throw new Error("the state was written by a newer Hubbub");
  return contents;
}

/** Save JSON under a name, after a line with its checksum. */
export function writeStored(
  folder: Folder,
  name: string,
  contents: unknown,
  durable = false,
): void {
  const json = JSON.stringify([STORED_FORMAT, contents]);
  folder.write(name, `${checksum(json)}\n${json}`, durable);
}

/** Return a name with this prefix that no other run has. Such names sort by time. */
export const uniqueName = (prefix: string): string => `${prefix}${Date.now()}-${Math.random()}`;

/** Return an empty state. If it `isNew`, the device is known never to have sent an upload. */
export const freshState = (isNew: boolean): State =>
  emptyState(isNew, drawIndex(2 ** 48, systemBelow), drawIndex(2 ** 48, systemBelow));

/** A state as it is saved. Each period names its plan by a position in the list of locks. */
type SavedState = [state: State, locks: [canonical: string, digest: string][]];

/** Read the state. `own` is the running plan, which need not be read again. */
export function readState(folder: Folder, own: Plan): State | undefined | typeof DAMAGED {
  const saved = readStored<SavedState>(folder, "state");
  if (!saved) return saved;
  const [state, locks] = saved;
  const plans = locks.map(([canonical, digest]) =>
    Object.assign(canonical === own.canonical ? own : readPlan(canonical), { digest }),
  );
  for (const period of [...state.open, ...state.followed]) period.plan = plans[+period.plan];
  return state;
}

/** Save the state. Each of its plans must have its digest. */
export function writeState(folder: Folder, state: State): void {
  const plans = [...new Set([...state.open, ...state.followed].map((period) => period.plan))];
  const [open, followed] = [state.open, state.followed].map((periods) =>
    periods.map((period) => ({ ...period, plan: plans.indexOf(period.plan) })),
  );
  const locks = plans.map((plan) => [plan.canonical, plan.digest]);
  writeStored(folder, "state", [{ ...state, open, followed }, locks], true);
}

/** Read the values. If they can't be read, it is as if nothing had been recorded. */
export function readValues(folder: Folder): Values {
  try {
    return readStored<Values>(folder, "values") ?? noValues();
  } catch {
    return noValues();
  }
}

/** Save the values, without waiting for the disk: to lose them costs no privacy. */
export function writeValues(folder: Folder, values: Values): void {
  if (values.records.length + values.settings.length) writeStored(folder, "values", values);
  else folder.remove("values");
}

/** Erase the raw values, which needs no lock. */
export function eraseValues(folder: Folder): void {
  for (const name of ["values", ...folder.names(SPILL), ...folder.names(DRAFT)])
    folder.remove(name);
}
