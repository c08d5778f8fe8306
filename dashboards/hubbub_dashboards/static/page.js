// Conveniences on top of pages that are plain links and forms.
(() => {
  const POLL_MS = 1500;
  const all = (selector) => document.querySelectorAll(selector);

  async function fetched(url) {
    // A redirect means that the session has ended.
    const response = await fetch(url, { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    return response;
  }

  // Keeps a slot filled with what `step` gives, or while that fails, with a warning.
  async function poll(slot, step) {
    const warning = document.getElementById("out-of-reach").innerHTML;
    let shown;
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (document.hidden) continue;
      const html = await step().catch(() => warning);
      if (html !== shown) slot.innerHTML = shown = html;
    }
  }

  const nearby = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearby.unobserve(target);
      fetched(target.dataset.load)
        .then(async (response) => { target.innerHTML = await response.text(); })
        .catch(() => {
          target.querySelector(".waiting").textContent = "This could not be loaded. Reload the page to try again.";
        });
    }
  }, { rootMargin: "600px" });
  all("[data-load]").forEach((slot) => nearby.observe(slot));

  for (const slot of all("[data-poll]")) {
    poll(slot, async () => (await fetched(slot.dataset.poll)).text());
  }

  for (const slot of all("[data-await-app]")) {
    const waiting = slot.innerHTML;
    poll(slot, async () => {
      if ((await (await fetched(slot.dataset.awaitApp)).json()).apps.length) location.reload();
      return waiting;
    });
  }

  for (const button of all("[data-copy]")) {
    button.hidden = !navigator.clipboard; // there is none over plain HTTP beyond loopback
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      button.textContent = "Copied";
      setTimeout(() => { button.textContent = "Copy"; }, 2000);
    });
  }

  // Keep unset filters out of the address. An empty baseline field stays if it lifts a filter, and
  // one stays if all are empty, or the page would take it that nothing was chosen and suggest something.
  for (const form of all("form:not([method])")) {
    form.addEventListener("formdata", ({ formData }) => {
      const baselines = () => [...formData.keys()].filter((name) => name.startsWith("baseline."));
      for (const [name, value] of [...formData]) {
        const needed = baselines().includes(name)
          && (formData.get(name.replace("baseline.", "")) || baselines().length === 1);
        if (!value && !needed) formData.delete(name);
      }
    });
  }

  // On going back, a browser restores what was last typed, which may not match the figures shown.
  // The forms ask it not to. This also resets them when the whole page comes from its cache.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) all("form:not([method])").forEach((form) => form.reset());
  });

  // A range of dates goes through its form, with whatever else has been chosen there.
  for (const preset of all("form .presets a[data-from]")) {
    preset.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      const form = preset.closest("form");
      for (const name of ["from", "to"]) form.elements[name].value = preset.dataset[name];
      form.requestSubmit();
    });
  }

  // Swapping goes through the form too, so that it takes along what was just chosen.
  document.getElementById("swap")?.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const form = event.currentTarget.closest("form");
    for (const theirs of form.querySelectorAll("[name^='baseline.']")) {
      const ours = form.elements[theirs.name.replace("baseline.", "")];
      if (ours) [ours.value, theirs.value] = [theirs.value, ours.value];
    }
    form.requestSubmit();
  });

  // A search box that is emptied, by Escape or by its own button, shows every row again.
  for (const box of all("input[type=search]")) {
    const clear = () => {
      box.value = "";
      if (box.defaultValue) box.form.requestSubmit();
    };
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      clear();
    });
    box.addEventListener("search", () => box.value || clear());
  }

  // A browser sends no anchor to the server, but keeps it over a redirect from a form's address.
  for (const form of all("form[data-keep-anchor]")) form.action += location.hash;

  document.addEventListener("click", (event) => {
    for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  });
})();
