/** Node's own modules. Importing them as ES modules would add milliseconds to every start. */

import { createRequire } from "node:module";

interface Modules {
  child_process: typeof import("node:child_process");
  crypto: typeof import("node:crypto");
  fs: typeof import("node:fs");
  http: typeof import("node:http");
  https: typeof import("node:https");
  os: typeof import("node:os");
  path: typeof import("node:path");
}

const load = createRequire(process.execPath);

/** Return one of Node's modules, and load it if this is its first use. */
export const builtIn = <Name extends keyof Modules>(name: Name): Modules[Name] =>
  load(`node:${name}`);
