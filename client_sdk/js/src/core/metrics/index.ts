/** Reading a lock's metrics. */

import type { Fields } from "../fields.js";
import { type Period, periodsOver } from "../periods.js";
import { readJoint } from "./joint.js";
import { readChoice, readFlag, readSet } from "./listed.js";
import type { Behaviour, Metric } from "./metric.js";
import { readHistogram, readNumber } from "./numeric.js";
import { readText } from "./text.js";

const TYPES: Record<string, (fields: Fields, period: Period, others: Metric[]) => Behaviour> = {
  set: readSet,
  choice: readChoice,
  flag: readFlag,
  number: readNumber,
  histogram: readHistogram,
  text: readText,
  joint: readJoint,
};

/** Read and check the metrics of a lock with this `period`, which sends `early` or does not. */
export function readMetrics(lock: Fields, period: Period, early: boolean): Metric[] {
  const tables = lock.children("metrics");
  lock.check(tables.length && tables.length <= 200, "metrics", "must be 1 to 200");
  const types = tables.map((table) => table.oneOf("type", Object.keys(TYPES)));
  const metrics: Metric[] = [];
  // Joints are read last, since they may name any other metric.
  for (const joints of [false, true]) {
    const others = metrics.filter(Boolean);
    for (const [at, table] of tables.entries()) {
      if ((types[at] === "joint") !== joints) continue;
      const own = table.oneOf("period", early ? periodsOver(period) : [period], period);
      metrics[at] = readMetric(table, types[at], own, others);
    }
  }
  for (const [at, { name, token, mechanism, period: own, sticky }] of metrics.entries()) {
    const table = tables[at];
    table.check(metrics.findIndex((each) => each.name === name) === at, "name", "is repeated");
    const mayFollow = early && (own === "week" || own === "month") && !sticky;
    table.check(
      !token || mayFollow,
      "followed",
      "needs early sending, a week or a month, no sticky",
    );
    const isRead = token || mechanism || metrics.some((each) => each.parts?.includes(name));
    table.check(isRead, "mechanism", "only a part of a joint may have none");
  }
  return metrics;
}

function readMetric(table: Fields, type: string, period: Period, others: Metric[]): Metric {
  const behaviour = TYPES[type](table, period, others);
  return {
    name: table.name("name"),
    type,
    description: table.text("description", 500),
    period,
    sticky: table.boolean("sticky"),
    merge: (_earlier, later) => later,
    adopt: (stored) => [stored],
    shown: (held) => held,
    ...behaviour,
    meaning: JSON.stringify([type, table.has("period") && period, behaviour.meaning]),
  };
}
