/** Requests from Node: in this process, or in one that outlives it. */

import type { Response } from "../device/host.js";
import { builtIn } from "./modules.js";

const TIMEOUT = 10_000;
const MAX_REPLY = 64 * 1024;
const HEADERS = { "Content-Type": "application/msgpack", "User-Agent": "hubbub" };

/** The whole program of a sender. It reads no state, and only leaves the response in a file. */
const SENDER = `
const [url, path] = process.argv.slice(1), bodies = process.env.HUBBUB_BODIES.split(",");
const body = Buffer.from(bodies.join(""), "hex"), signal = AbortSignal.timeout(${TIMEOUT});
fetch(url, { method: "POST", body, signal, headers: ${JSON.stringify(HEADERS)}, redirect: "manual" })
  .then(async (reply) => ({
    status: reply.status,
    text: (await reply.text()).slice(0, ${MAX_REPLY}),
    retryAfter: reply.headers.get("Retry-After"),
  }))
  .catch((error) => ({ status: 0, text: String(error.cause ?? error) }))
  .then((response) => {
    require("node:fs").writeFileSync(path, JSON.stringify([bodies, response]), { mode: 0o600 });
  });
`;

/** Post a body. The request does not keep the process alive. */
export function post(url: string, body: Uint8Array, signal: AbortSignal): Promise<Response> {
  return new Promise<Response>((resolve, reject) => {
    refuseToBypassProxy(url);
    // An agent of its own shares no connection with the app.
    const options = { method: "POST", headers: HEADERS, agent: false, signal };
    const request = builtIn(url.startsWith("https") ? "https" : "http").request(url, options);
    const timer = setTimeout(() => request.destroy(new Error("it timed out")), TIMEOUT).unref();
    request.on("socket", (socket) => socket.unref());
    request.on("error", reject).on("close", () => clearTimeout(timer));
    request.on("response", (reply) => {
      const { statusCode: status = 0, headers } = reply;
      let text = "";
      reply.setEncoding("utf8").on("error", reject);
      reply.on("data", (chunk) => {
        text += chunk;
        if (text.length > MAX_REPLY) request.destroy(new Error("the reply is too long"));
      });
      reply.on("end", () => resolve({ status, text, retryAfter: headers["retry-after"] }));
    });
    request.end(body);
  }).catch((error) => ({ status: 0, text: `${error}`.slice(0, 200) }));
}

/**
 * Start a sender, which holds none of the app's pipes and gives up after ten seconds. It leaves the
 * response at `path`. Only Node itself can be one: in Electron, or in an app that is packed into
 * one program, this would start the app again.
 */
export function startSender(url: string, bodies: string[], path: string): void {
  if (!/(^|[/\\])node(js|\.exe)?$/.test(process.execPath)) return;
  refuseToBypassProxy(url);
  const env = { ...process.env, NODE_OPTIONS: "", HUBBUB_BODIES: bodies.join(",") };
  const cwd = builtIn("path").parse(path).root;
  const options = { env, cwd, detached: true, stdio: "ignore", windowsHide: true } as const;
  builtIn("child_process")
    .spawn(process.execPath, ["-e", SENDER, url, path], options)
    .on("error", () => {}) // the uploads then wait for a later run
    .unref();
}

/** Node 20 can't use a proxy, and to go round one would show the address that its user hides. */
function refuseToBypassProxy(url: string): void {
  const { protocol, hostname } = new URL(url);
  const variable = (name: string) => process.env[name] || process.env[name.toUpperCase()];
  if (!variable(`${protocol.slice(0, -1)}_proxy`) && !variable("all_proxy")) return;
  const direct = (variable("no_proxy") ?? "").split(/[\s,]+/);
  const covers = (entry: string) => `.${hostname}`.endsWith(`.${entry.replace(/^\*?\./, "")}`);
  if (!direct.some((entry) => entry === "*" || (entry && covers(entry)))) {
    throw new Error("a proxy is set, and this SDK can't use one in Node");
  }
}
