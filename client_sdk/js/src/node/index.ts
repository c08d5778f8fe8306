/** The package's entry for Node and for Electron's main process. Importing it does nothing. */

import { HostedClient, type Options } from "../device/client.js";
import type { Host, RunEvents } from "../device/host.js";
import { post, startSender } from "./delivery.js";
import { automaticSegment, folderOf, veto } from "./environment.js";
import { FileFolder, isGone, PROCESS } from "./folder.js";
import { builtIn } from "./modules.js";

export type { Options, Value } from "../device/client.js";
export type { Status } from "../device/status.js";

/** A run lasts until the process exits, or until `close()`. */
export class Client extends HostedClient {
  /** `lock` is the text or the bytes of `hubbub.lock`, or its parsed JSON. */
  constructor(lock: string | object, options: Options) {
    super(lock, options, nodeHost);
  }
}

function nodeHost({ stateDir, countCi }: Options): Host {
  const folder = (app: string) => new FileFolder(folderOf(app, stateDir), app);
  return {
    veto: veto(countCi),
    refusal: "set DO_NOT_TRACK=1",
    segment: automaticSegment,
    folder,
    digest: (canonical) =>
      builtIn("crypto").createHash("sha256").update(canonical).digest("hex").slice(0, 32),
    runId: PROCESS,
    // Another run with this process's own id was an earlier one, as in a container.
    isGone: (runId) => Number.parseInt(runId, 10) === process.pid || isGone(runId),
    watch,
    post,
    handOver: (url, bodies, app, name) => startSender(url, bodies, folder(app).pathOf(name)),
  };
}

// All clients share two listeners, since Node prints a warning at the eleventh.
const watchers = new Set<RunEvents>();
const whenIdle = () => endRuns(false);
const atExit = () => endRuns(true);

function endRuns(isLast: boolean): void {
  for (const events of [...watchers]) void events.end(isLast);
}

function watch(events: RunEvents): () => void {
  if (!watchers.size) process.on("beforeExit", whenIdle).on("exit", atExit);
  watchers.add(events);
  events.begin();
  return () => {
    watchers.delete(events);
    if (!watchers.size) process.off("beforeExit", whenIdle).off("exit", atExit);
  };
}
