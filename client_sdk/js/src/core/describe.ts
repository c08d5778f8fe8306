/**
 * A plan in plain words, for a consent prompt and for a privacy page. The words are those of the
 * Python SDK, and tests/vectors/texts.json holds both to them.
 */

import { rising, sum } from "./lists.js";
import { AGES } from "./marks.js";
import type { Metric } from "./metrics/metric.js";
import { MOST_IN_12_MONTHS, periodsOver } from "./periods.js";
import { oddsOf, type Plan } from "./plan.js";
import { spendingUploads, toldFirsts } from "./terms.js";

const WIDTH = 78;
const MOST_IN_366_DAYS = { hour: 8784, day: 366, week: 54, month: 13 };

/** Return six lines: what is sent, to whom, how often, how private it is, and how to `refuse`. */
export function describeShort(plan: Plan, refuse: string): string {
  const topics = plan.metrics
    .filter((metric) => !metric.parts)
    .map((metric) => printable(oneLine(metric.description)).replace(/\.+$/, "") || metric.name);
  const clear = ["when it runs", "its release", plan.countDevices && "install age", "IP address"];
  const segments = plan.segments.map((segment) => segment.name);
  const things = Math.max(
    ...[...plan.draws.values()].map(({ count, tickets }) => {
      const due = plan.metrics.filter((_, at) => tickets[at]);
      return sum(rising(due.map((metric) => metric.things ?? 1)).slice(-count));
    }),
  );
  return [
    `${plan.app} would send usage statistics to ${recipientOf(plan)}, with no name or id.`,
    withinLine("What: ", topics, "; ", 1),
    `At most ${answersInYear(plan)} a year this installation may name ${things > 1 ? `${grouped(things)} things` : "one thing"} that you did.`,
    `Randomized, each can make someone who guessed 50:50 at most ${certainty(plan)} sure.`,
    withinLine("Not hidden: ", [...texts(clear), ...segments], ", ", texts(clear).length),
    `To refuse, ${refuse}.${plan.privacyUrl && ` More: ${plan.privacyUrl}`}`,
  ]
    .map(printable)
    .join("\n");
}

/** Return plain text for a privacy page: what the plan collects, and what it promises. */
export function describe(plan: Plan): string {
  const paragraphs = [randomized(plan), ...following(plan), ...carrying(plan), overTime(plan)];
  return texts([
    wrap(sending(plan)),
    bullets(plan.metrics.map((metric) => question(plan, metric))),
    ...paragraphs.map((text) => wrap(text)),
    `Not hidden:\n${bullets(notHidden(plan))}`,
    "An upload holds no name, account or device identifier.",
    plan.privacyUrl && wrap(`More: ${plan.privacyUrl}`),
  ]).join("\n\n");
}

function sending(plan: Plan): string {
  const total = plan.metrics.filter(oddsOf).length;
  const drawn = Math.max(...[...plan.draws.values()].map((draw) => draw.count));
  let answers = total > 1 ? `these ${total} questions` : "this question";
  if (hasLongerPeriods(plan)) {
    answers = `those of these questions that are due${drawn < total ? `, but at most ${drawn}` : ""}`;
  } else if (drawn < total) answers = `${drawn} of ${answers}`;
  if (drawn < total) answers += ", picked at random";
  const former = plan.formerly.length ? ` (formerly ${plan.formerly.join(", ")})` : "";
  return `${plan.app}${former} sends ${recipientOf(plan)} one upload of usage statistics for each ${plan.period} in which it runs. An upload answers ${answers}:`;
}

function question(plan: Plan, metric: Metric): string {
  const { name, period, token } = metric;
  const description = oneLine(metric.description);
  const clauses = texts([
    metric.question,
    !oddsOf(metric) && `sent only within ${namesOf(jointsOf(plan, metric))}`,
    metric.sticky && "remembered on your device until it changes",
    token && `followed through each ${period}`,
    !token && hasLongerPeriods(plan) && `due once ${period === "hour" ? "an" : "a"} ${period}`,
  ]);
  return `${name}${description && ` (${description})`}: ${clauses.join("; ")}`;
}

const randomized = (plan: Plan): string =>
  `Your answers are randomized on your device before they are sent, so any of them may be false. Whatever you did${plan.early ? "" : ` in one ${plan.period}`}, an answer is at most ${roundedUp(Math.exp(plan.epsilon))} times as likely as if you had done anything else (local differential privacy, epsilon ${brief(plan.epsilon)}). So it can make someone who guessed 50:50 about ${certainty(plan)} sure, and no surer.`;

const following = (plan: Plan): string[] =>
  plan.followedPeriods.map((period) => {
    const names = namesOf(plan.metrics.filter((each) => each.token && each.period === period));
    return `To follow ${names} through a ${period} in which it answers, your device makes up to 8 small uploads, at the ends of runs. Between them they name at most one item of each question, and no more. Together they are one answer, with the loss above.`;
  });

/** Say how many uploads one record can be in. */
function carrying(plan: Plan): string[] {
  const sticky = namesOf(plan.metrics.filter((metric) => metric.sticky));
  const carried = plan.metrics.filter(
    (each) => !each.sticky && !each.parts && (!each.token || jointsOf(plan, each).length),
  );
  const periods = new Set([...carried.map((each) => each.period), ...plan.followedPeriods]);
  return texts([
    plan.early &&
      carried.length > 0 &&
      `${plan.followedPeriods.length ? "Any other" : "An"} answer covers all since its question was last due, and later records wait on your device. So ${sticky && "apart from what is remembered, "}what you did in one ${plan.period} can be spread over as many as ${periods.size + 1} answers, each with the loss above.`,
    sticky &&
      `What is remembered (${sticky}) is answered again each time that it is due, for as long as it stays the same. Someone who links your uploads can in time be sure of it.`,
  ]);
}

function overTime(plan: Plan): string {
  const { budget, lifetimeEpsilon: life } = plan;
  const year = Math.min(spendingUploads(plan, MOST_IN_366_DAYS) * plan.epsilon, life);
  return texts([
    "Each answer adds to what could be learned about you, above all about things that stay the same.",
    budget
      ? `In any twelve calendar months in a row, this installation answers at most ${answersInYear(plan)}, and spends an epsilon of at most ${brief(Math.min(budget.epsilon, life))}.`
      : `The uploads for any 366 days in a row add up to an epsilon of at most ${roundedUp(year)}.`,
    takesTurns(plan) && "Its other uploads answer nothing.",
    life < Infinity
      ? `Your device stops for good before its total epsilon would pass ${brief(life)}.`
      : "There is no limit on the number of years.",
  ]).join(" ");
}

function notHidden(plan: Plan): string[] {
  const { period, early, countDevices } = plan;
  const firsts = listed(toldFirsts(plan));
  return texts([
    `that ${plan.app} ran in that ${period}, and when the upload is sent`,
    early && `when the ${period}'s first run ended, and whether it ended abruptly`,
    firsts && `whether the upload is your device's first of the ${firsts}`,
    early && "whether the release changed in the time that an answer covers",
    takesTurns(plan) && `in which ${listed(plan.metricPeriods)}s your device answers`,
    ...plan.followedPeriods.map(
      (followed) =>
        `in a ${followed} in which it answers, when up to 8 runs ended, so an item that is told is dated too; that includes a run that you repeat after a crash`,
    ),
    countDevices && "whether the upload is your device's first ever",
    countDevices &&
      periodsOver(period).includes("month") &&
      `once a month, the months since that first one: one of ${AGES.join(", ")}`,
    `which list of questions it answers${plan.label && ` (release ${plan.label})`}`,
    ...plan.segments.map(({ name, values }) => `${name}: one of ${values.join(", ")}`),
    "your network address, which the server sees in transit; Hubbub does not store it",
  ]);
}

function answersInYear(plan: Plan): string {
  const count = Math.min(
    spendingUploads(plan, MOST_IN_12_MONTHS),
    plan.budget?.answers ?? Infinity,
    Math.floor(+(plan.lifetimeEpsilon / plan.epsilon).toFixed(9)),
  );
  return ["once", "twice"][count - 1] ?? `${grouped(count)} times`;
}

/** Return R / (R + 1) for odds R, in as many digits as it takes to show the doubt that remains. */
function certainty(plan: Plan): string {
  const doubt = 100 / (Math.exp(plan.epsilon) + 1);
  return `${(100 - doubt).toFixed(Math.max(0, -Math.floor(Math.log10(doubt))))}%`;
}

/** Return a loss or odds in about three digits, never less than it is. */
function roundedUp(number: number): string {
  const scale = number >= 10 ? 1 : 100;
  return grouped(Math.ceil(+(number * scale).toFixed(9)) / scale);
}

/** Return as many of the names as fit a line, but at least `least`, and count the rest. */
function withinLine(lead: string, names: string[], comma: string, least: number): string {
  for (let count = names.length; ; count--) {
    const more = count < names.length ? ` and ${names.length - count} more` : "";
    const line = [...`${lead}${names.slice(0, count).join(comma)}${more}.`];
    if (line.length <= WIDTH + 1 || (count === least && least > 1)) return line.join("");
    if (count === 1) return `${line.slice(0, WIDTH - more.length - 3).join("")}...${more}`;
  }
}

function wrap(text: string, lead = ""): string {
  const [first, ...words] = printable(text).split(/(?<! )(?= )/);
  const lines = [lead + first];
  for (const word of words) {
    if ([...(lines.at(-1) + word)].length <= WIDTH) lines[lines.length - 1] += word;
    else lines.push(" ".repeat(lead.length) + word.trimStart());
  }
  return lines.join("\n");
}

/** Put a visible escape in place of each character that could steer a terminal or reverse text. */
function printable(text: string): string {
  return text.replace(/(?!\u200c|\u200d)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    const hex = (character.codePointAt(0) as number).toString(16);
    const [letter, digits] = hex.length < 3 ? ["x", 2] : hex.length < 5 ? ["u", 4] : ["U", 8];
    return `\\${letter}${hex.padStart(digits, "0")}`;
  });
}

const texts = (some: unknown[]): string[] => some.filter(Boolean) as string[];
const bullets = (lines: string[]) => lines.map((line) => wrap(line, "  - ")).join("\n");
const listed = (names: string[]) =>
  texts([names.slice(0, -1).join(", "), names.at(-1)]).join(" and ");
const namesOf = (metrics: Metric[]) => listed(metrics.map((metric) => metric.name));
const oneLine = (text: string) => text.trim().replace(/\s+/g, " ");
const brief = (number: number) => +number.toPrecision(6);
const grouped = (number: number) => `${number}`.replace(/\B(?=(\d{3})+$)/g, ",");
const recipientOf = (plan: Plan) => plan.protection.recipient || "its makers";
const takesTurns = (plan: Plan) => (plan.budget?.every ?? 1) > 1;
const hasLongerPeriods = (plan: Plan) => `${plan.metricPeriods}` !== plan.period;
const jointsOf = (plan: Plan, { name }: Metric) =>
  plan.metrics.filter((m) => m.parts?.includes(name));
