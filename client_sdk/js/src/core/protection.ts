/** How well a plan protects one record, and which other plans may send that record. */

import { exceeds } from "./loss.js";

/** The epsilon of one upload, and who receives it. The recipient is empty if none is named. */
export interface Protection {
  epsilon: number;
  recipient: string;
}

/** Tell whether a record that was `made` under one protection may be `sent` under another. */
export const allows = (made: Protection, sent: Protection): boolean =>
  !exceeds(sent.epsilon, made.epsilon) && ["", sent.recipient].includes(made.recipient);

/**
 * Return a protection once a plan has named `recipient`. Only the first name sticks, so that what
 * was made for nobody in particular can't pass from one recipient to the next.
 */
export const naming = (protection: Protection, recipient: string): Protection => ({
  ...protection,
  recipient: protection.recipient || recipient,
});
