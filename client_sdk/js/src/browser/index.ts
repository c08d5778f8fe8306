/**
 * The package's entry for browsers. Importing it does nothing, and on a server that renders pages
 * its client stays off.
 */

import { toHex, utf8 } from "../core/bytes.js";
import { HostedClient, type Options } from "../device/client.js";
import type { Folder, Host, Response, RunEvents } from "../device/host.js";
import { hold } from "./lock.js";

export type { Options, Value } from "../device/client.js";
export type { Status } from "../device/status.js";

const TIMEOUT = 10_000;
// In this order, since the user agents of Android and iOS name Linux and Mac OS too.
const SYSTEMS = {
  android: /Android/,
  ios: /iP(hone|ad)/,
  windows: /Windows/,
  macos: /Mac OS/,
  linux: /Linux/,
};

/** A run lasts from when the page is shown until it is hidden or closed. */
export class Client extends HostedClient {
  /** `lock` is the text or the bytes of `hubbub.lock`, or its parsed JSON. */
  constructor(lock: string | object, options: Options) {
    super(lock, options, browserHost);
  }
}

function browserHost({ stateDir = "hubbub", countCi }: Options): Host {
  const browser: (Navigator & { globalPrivacyControl?: boolean }) | undefined =
    globalThis.navigator;
  let [isHeld, digest] = [false, ""];
  let veto: string | undefined;
  if (browser?.webdriver && !countCi) veto = "the browser is automated";
  if (browser?.doNotTrack === "1") veto = "Do Not Track is on";
  if (browser?.globalPrivacyControl) veto = "Global Privacy Control is on";

  function folder(app: string): Folder {
    if (!globalThis.document) throw new Error("this is not a web page");
    if (!browser?.locks) throw new Error("there are no Web Locks, which need https");
    const storage = allowedStorage();
    const lead = `${stateDir}/${app}@`;
    return {
      path: `localStorage, under ${lead}`,
      read: (name) => storage.getItem(lead + name) ?? undefined,
      write: (name, text) => storage.setItem(lead + name, text),
      remove: (name) => storage.removeItem(lead + name),
      names: (prefix) =>
        Object.keys(storage)
          .filter((key) => key.startsWith(lead + prefix))
          .map((key) => key.slice(lead.length)),
      locked: (step) => isHeld && step(),
    };
  }

  function watch(events: RunEvents, app: string, canonical: string): () => void {
    const ready = crypto.subtle.digest("SHA-256", utf8(canonical)).then((hash) => {
      digest = toHex(new Uint8Array(hash, 0, 16));
    });
    let giveUp: (() => void) | undefined;
    function release(): void {
      isHeld = false;
      giveUp?.();
      giveUp = undefined;
    }
    function onChange(event?: Event): void {
      if (document.hidden || event?.type === "pagehide") {
        void events.end(true);
        release();
        return;
      }
      giveUp ??= hold(`${stateDir}/${app}`, ready, () => {
        isHeld = true;
        events.begin();
      });
    }
    const listening = new AbortController();
    for (const type of ["visibilitychange", "pagehide", "pageshow"]) {
      addEventListener(type, onChange, { signal: listening.signal });
    }
    onChange();
    return () => {
      listening.abort();
      release();
    };
  }

  return {
    veto,
    refusal: "turn on Global Privacy Control",
    segment(name) {
      if (name === "environment") return "machine";
      const system = Object.entries(SYSTEMS).find(([, sign]) => sign.test(`${browser?.userAgent}`));
      return name === "os" ? system?.[0] : undefined;
    },
    folder,
    digest: () => digest,
    losesReplies: true,
    runId: `${Math.random()}`,
    isGone: () => true, // any other run has given up the lock, and so has ended
    watch,
    post,
  };
}

function allowedStorage(): Storage {
  try {
    if (localStorage && indexedDB) return localStorage;
  } catch {
    // Browsers throw at the mere mention of storage that is blocked.
  }
  throw new Error("the browser blocks storage");
}

/** With `keepalive` the request outlives the page. Without headers it needs no preflight. */
async function post(
  url: string,
  body: Uint8Array<ArrayBuffer>,
  signal: AbortSignal,
): Promise<Response> {
  try {
    const reply = await fetch(url, {
      method: "POST",
      body,
      keepalive: true,
      credentials: "omit",
      redirect: "error",
      referrerPolicy: "no-referrer",
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT)]),
    });
    const retryAfter = reply.headers.get("Retry-After");
    return { status: reply.status, text: (await reply.text()).slice(0, 4096), retryAfter };
  } catch (error) {
    return { status: 0, text: `${error}` };
  }
}
