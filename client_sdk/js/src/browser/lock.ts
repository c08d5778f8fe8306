/**
 * The lock that makes several tabs one device.
 *
 * A page that is closing can't wait for anything, and yet must seal. So a page asks for the Web Lock
 * when it is shown and holds it until it is hidden, and its steps are synchronous meanwhile.
 *
 * A tab reads `localStorage` from a copy, which can lag behind another tab's writes even after the
 * lock has changed hands. To act on that copy could seal a period twice. So holders take numbered
 * turns from IndexedDB, which has no lag, and a holder's last write says that its turn is over. The
 * next holder waits until it sees that write, and then sees all that came before it.
 */

const LONGEST_LAG = 1000; // milliseconds; a holder that crashed never says that its turn is over

/** Ask for the lock called `name`, and call `granted` on getting it. Returns how to give it up. */
export function hold(name: string, ready: Promise<unknown>, granted: () => void): () => void {
  const control = new AbortController();
  const { signal } = control;
  const key = `${name}@turn`;
  async function whileHeld(): Promise<void> {
    const turn = await nextTurn(name);
    const deadline = performance.now() + LONGEST_LAG;
    while (Number(localStorage.getItem(key)) !== turn - 1 && performance.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    await ready;
    await new Promise((resolve) => {
      const release = () => {
        resolve(undefined);
        try {
          localStorage.setItem(key, `${turn}`);
        } catch {
          // The storage is full, so the next holder waits for the longest lag.
        }
      };
      signal.addEventListener("abort", release);
      if (signal.aborted) release();
      else granted();
    });
  }
  // It fails if it is given up while it waits, or if storage is blocked. No run then begins.
  navigator.locks.request(name, { signal }, whileHeld).catch(() => {});
  return () => control.abort();
}

function nextTurn(name: string): Promise<number> {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () =>
      opening.result.createObjectStore("turns", { autoIncrement: true });
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("turns", "readwrite", {
        durability: "relaxed",
      });
      const turns = transaction.objectStore("turns");
      turns.clear(); // which leaves the count as it is
      const added = turns.add(0);
      transaction.oncomplete = () => resolve(added.result as number);
      transaction.onabort = reject;
      opening.result.close();
    };
  });
}
