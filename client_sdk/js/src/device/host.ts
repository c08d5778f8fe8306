/** What the SDK needs from the place that it runs in. src/node and src/browser each supply it. */

/** One app's named texts: files in Node, and `localStorage` in a browser. Methods may throw. */
export interface Folder {
  read(name: string): string | undefined;
  /** Replace a text in one step. A `durable` one must survive a power cut. */
  write(name: string, text: string, durable?: boolean): void;
  remove(name: string): void;
  names(prefix: string): string[];
  /** Run `step` as the only holder of the folder's lock, or do nothing if another holds it. */
  locked(step: () => void): void;
  /** Where a person can find it. */
  path: string;
}

/** What came of a request. A `status` of 0 means that the collector was not reached. */
export interface Response {
  status: number;
  text: string;
  retryAfter?: string | null;
}

/** What a host tells its client. */
export interface RunEvents {
  /** A run begins. */
  begin(): void;
  /** Any run ends, and records are saved. If it `isLast`, nothing can be awaited after this. */
  end(isLast: boolean): Promise<void>;
}

export interface Host {
  /** Why this place turns the client off, if it does. */
  veto?: string;
  /** How a user can refuse here, to end the sentence "To refuse, ...". */
  refusal: string;
  /** Return the value of a segment that the SDK fills in, if this place has one. */
  segment(name: string): string | undefined;
  /** Return an app's folder. Throws an error if there is nowhere to keep state. */
  folder(app: string): Folder;
  /** Return the first 16 bytes of the SHA-256 of the running lock's canonical JSON, in hex. */
  digest(canonical: string): string;
  /** Whether the reply to a run's last request is usually lost, as it is when a page closes. */
  losesReplies?: boolean;
  /** Tells this run from others, for `isGone`. */
  runId: string;
  /** Tell whether another run is over. Only the holder of the lock may ask. */
  isGone(runId: string): boolean;
  /** Report runs to `events`, until the returned function is called. */
  watch(events: RunEvents, app: string, canonical: string): () => void;
  /** Make a request. It never rejects, and never keeps a process alive. */
  post(url: string, body: Uint8Array<ArrayBuffer>, signal: AbortSignal): Promise<Response>;
  /**
   * Have a request made although this process is ending, if that can be done. The response should
   * be left in the app's folder under this `name`, as the JSON of `[bodies, response]`.
   */
  handOver?(url: string, bodies: string[], app: string, name: string): void;
}
