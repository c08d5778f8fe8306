import { Client } from "hubbub/browser";

// An app with a bundler would import its lock, and write its collector's address here.
const read = async (path) => (await fetch(path)).text();
const [lock, url] = await Promise.all([read("hubbub.lock"), read("collector.txt")]);

// `countCi` lets this example's own test drive it. Leave it out of a real page.
const telemetry = new Client(lock, { url, consent: "opt-in", countCi: true });

const find = (selector) => document.querySelector(selector);
find("#terms").textContent = telemetry.describe({ short: true, refuse: "choose No" });
find("#yes").onclick = () => telemetry.optIn();
find("#no").onclick = () => telemetry.optOut();
find("#settings").onclick = () => find("dialog").showModal();
if (telemetry.status().shouldAsk) find("dialog").showModal();

for (const button of document.querySelectorAll("[data-feature]")) {
  button.onclick = () => telemetry.record("features", button.dataset.feature);
}

setInterval(() => {
  const { offBecause, recorded, epsilonThisYear, lastError } = telemetry.status();
  const shown = { offBecause, recorded, epsilonThisYear, lastError };
  find("#status").textContent = JSON.stringify(shown, null, 2);
}, 500);
