// What the pages add for browsers that run scripts. The server makes every decision and draws
// every word: this file only fetches a page again, and moves its fresh parts in.

const CHECK_DELAY_MS = 250;
const DOUBLE_CLICK_MS = 1000;
const POLL_INTERVAL_MS = 2000;

/**
 * @param {ParentNode} root
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(root, selector) {
  return [...root.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function within(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/** @param {Response} response */
async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** What the server last sent for a part, which opening a menu in it does not change. */
const received = new WeakMap(all(document, "[data-live]").map((part) => [part, part.innerHTML]));

/**
 * Tells a control from its likes in other rows.
 * @param {HTMLElement | null} element
 */
function identity(element) {
  const own = ["href", "name", "value"].map((name) => element?.getAttribute(name));
  return JSON.stringify([
    element?.closest("[data-key]")?.getAttribute("data-key"),
    own.some(Boolean) ? own : element?.textContent,
  ]);
}

/**
 * Gives a part new content, keeping the focus and whatever was unfolded.
 * @param {HTMLElement} part
 * @param {HTMLElement | null} fresh
 */
function refill(part, fresh) {
  if (!fresh || (received.get(part) ?? part.innerHTML) === fresh.innerHTML) return;
  received.set(part, fresh.innerHTML);
  const focusable = () => all(part, "a, button, summary, input, pre");
  const focused = focusable().find((element) => element === document.activeElement);
  const wanted = focused && identity(focused);
  /** @param {HTMLElement} details */
  const title = (details) => identity(details.querySelector("summary"));
  const unfolded = all(part, "details[open]").map(title);
  part.replaceChildren(...fresh.childNodes);
  for (const details of all(part, "details")) details.toggleAttribute("open", unfolded.includes(title(details)));
  if (!wanted) return;
  // A control that has gone hands the focus to no other, where Enter would do something else.
  const same = focusable().find((element) => identity(element) === wanted);
  if (!same) part.tabIndex = -1;
  (same ?? part).focus({ preventScroll: true });
}

/** @param {Document} fresh */
function refillLiveParts(fresh) {
  for (const part of all(document, "[data-live]")) {
    const selecting = getSelection()?.isCollapsed === false && getSelection()?.containsNode(part, true);
    if (!selecting || part.closest("form")) refill(part, fresh.getElementById(part.id));
  }
}

/** Keeps states up to date while the page is looked at. */
async function poll() {
  if (!document.hidden) {
    const response = await fetch(location.href, { redirect: "manual" }).catch(() => null);
    const fresh = response?.ok ? await pageOf(response).catch(() => null) : null;
    document.getElementById("offline")?.toggleAttribute("hidden", fresh !== null);
    if (fresh) refillLiveParts(fresh);
    if (fresh?.querySelector("#filters:not([hidden])")) document.getElementById("filters")?.removeAttribute("hidden");
    if (response?.status === 404 || response?.type === "opaqueredirect") return;
  }
  setTimeout(poll, POLL_INTERVAL_MS);
}

/**
 * Shows what the server says of one input. One that is empty and has not been visited is not yet wrong.
 * @param {HTMLElement} field
 * @param {Document} fresh
 */
function refreshField(field, fresh) {
  const next = fresh.getElementById(field.id);
  if (!next) return;
  const typing = field.contains(document.activeElement) && !field.dataset.visited;
  const due = field.matches(".invalid, [data-visited]") || (next.hasAttribute("data-filled") && !typing);
  const invalid = due && next.classList.contains("invalid");
  if (!due) for (const note of all(next, ".note.error")) note.remove();
  field.classList.toggle("invalid", invalid);
  // A field is not taken away from under the cursor.
  field.classList.toggle("idle", next.classList.contains("idle") && !field.contains(document.activeElement));
  for (const part of all(field, ".notes, .help")) refill(part, fresh.getElementById(part.id));
  for (const control of all(field, "[aria-describedby]")) {
    control.setAttribute("aria-invalid", String(invalid));
    const placeholder = fresh.getElementById(control.id)?.getAttribute("placeholder");
    if (placeholder && control.parentElement?.matches(".box")) control.setAttribute("placeholder", placeholder);
  }
}

/** Takes what has been mended off the list of what to mend. */
function pruneRefusal() {
  for (const link of all(document, "#refusal a")) if (!fieldOf(link)?.matches(".invalid")) link.closest("li")?.remove();
  document.querySelector("#refusal:not(:has(li))")?.remove();
}

/**
 * In a form that is not checked as it is filled in, an error is about the value that was sent.
 * @param {Event} event
 */
function forgetError(event) {
  const field = within(event, "form:not([data-check]) .field.invalid");
  if (!field) return;
  field.classList.remove("invalid");
  for (const note of all(field, ".note.error")) note.remove();
  for (const control of all(field, "[aria-invalid]")) control.removeAttribute("aria-invalid");
  pruneRefusal();
}

/**
 * Has the server check a form as it is filled in.
 * @param {HTMLFormElement} form
 */
function checkAsYouGo(form) {
  let timer = 0;
  let latest = 0;
  const check = async () => {
    const turn = latest;
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    body.set("do", "check");
    body.set("live", "true");
    // A check that fails costs nothing: submitting checks again.
    const fresh = await fetch(location.href, { method: "POST", body })
      .then(pageOf)
      .catch(() => null);
    if (turn !== latest) return;
    if (fresh) {
      for (const field of all(form, ".field[id]")) refreshField(field, fresh);
      refillLiveParts(fresh);
      pruneRefusal();
    }
    form.removeAttribute("data-checking");
  };
  /** @param {number} delay */
  const schedule = (delay) => {
    latest++;
    form.setAttribute("data-checking", "");
    clearTimeout(timer);
    timer = setTimeout(check, delay);
  };
  form.addEventListener("input", () => schedule(CHECK_DELAY_MS));
  form.addEventListener("change", () => schedule(0));
  form.addEventListener("focusout", (event) => {
    const field = within(event, ".field[id]:not([data-visited])");
    if (!field || (event.relatedTarget instanceof Node && field.contains(event.relatedTarget))) return;
    field.dataset.visited = "true";
    schedule(CHECK_DELAY_MS);
  });
}

/** @param {HTMLElement} button */
function addRow(button) {
  const field = button.closest(".field");
  const row = field?.querySelector("template")?.content.firstElementChild?.cloneNode(true);
  if (!(row instanceof HTMLElement)) return;
  field?.querySelector(".row-list")?.append(row);
  all(row, ".cells input, .cells select")[0]?.focus();
}

/** @param {HTMLElement} button */
function removeRow(button) {
  const field = button.closest(".field");
  if (!field) return;
  all(field, ".add")[0]?.focus();
  button.closest(".row")?.remove();
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {HTMLElement} button */
async function copy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP there is no clipboard to write to.
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), 1500);
}

/** @param {HTMLElement} link */
function fieldOf(link) {
  return document.getElementById(decodeURIComponent(link.getAttribute("href")?.slice(1) ?? ""));
}

/** @param {HTMLElement} link */
function goToField(link) {
  const field = fieldOf(link);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.classList.remove("idle");
  field.scrollIntoView({ block: "center" });
  all(field, "input:not([type=hidden]), select, textarea, button")[0]?.focus({ preventScroll: true });
}

/** @type {[string, (element: HTMLElement) => unknown][]} */
const clickActions = [
  ["button.add", addRow],
  ["button.remove", removeRow],
  ["[data-copy]", copy],
  ['a[href$=":field"]', goToField],
];

/**
 * A browser will not read a file that has changed since it was chosen. Such a choice is dropped.
 * @param {HTMLFormElement} form
 */
async function hasStaleFiles(form) {
  const picker = form.querySelector("input[type=file]");
  if (!(picker instanceof HTMLInputElement)) return false;
  const reads = await Promise.allSettled([...(picker.files ?? [])].map((file) => file.slice(0, 1).arrayBuffer()));
  const stale = reads.some((read) => read.status === "rejected");
  form.querySelector("[data-stale-files]")?.toggleAttribute("hidden", !stale);
  if (stale) {
    picker.value = "";
    picker.focus();
  }
  return stale;
}

/**
 * Sends a form and shows the answer on this page, so that what was pasted stays where it is.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} target
 * @param {HTMLElement | null} button
 */
async function submitInto(form, target, button) {
  form.setAttribute("aria-busy", "true");
  try {
    if (await hasStaleFiles(form)) return target.replaceChildren();
    const response = await fetch(form.action, { method: "POST", body: new FormData(form, button) });
    if (response.redirected) return location.assign(response.url);
    const fresh = await pageOf(response);
    target.replaceChildren(...(fresh.getElementById(target.id) ?? fresh.querySelector("main") ?? fresh.body).childNodes);
  } catch {
    target.replaceChildren("Paddock did not answer. Try again.");
  } finally {
    form.removeAttribute("aria-busy");
  }
  target.focus();
}

/** @param {Element | null} [except] */
function closeMenus(except) {
  for (const menu of all(document, ".menu[open]")) if (menu !== except) menu.removeAttribute("open");
}

document.addEventListener("click", (event) => {
  closeMenus(within(event, ".menu"));
  for (const [selector, act] of clickActions) {
    const element = within(event, selector);
    if (element) {
      event.preventDefault();
      act(element);
    }
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  within(event, ".menu")?.querySelector("summary")?.focus();
  closeMenus();
});

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement)) return;
  const { expect, all: picksAll } = target.dataset;
  if (expect) target.setCustomValidity(target.value.trim() === expect ? "" : `Type ${expect}.`);
  if (picksAll !== undefined && target instanceof HTMLInputElement) {
    for (const box of target.form?.querySelectorAll("input") ?? []) box.checked = target.checked;
  }
  // A plan is for the text that it was made from.
  const plan = document.getElementById(target.form?.dataset.into ?? "");
  if (plan && !plan.contains(target)) plan.querySelector("form")?.remove();
});

document.addEventListener("input", forgetError);
document.addEventListener("change", forgetError);

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  const target = document.getElementById(form.dataset.into ?? "");
  if (target) {
    event.preventDefault();
    if (!form.hasAttribute("aria-busy")) submitInto(form, target, event.submitter);
  } else if (form.dataset.sent) {
    event.preventDefault(); // the second half of a double click
  } else {
    form.dataset.sent = "true";
    setTimeout(() => delete form.dataset.sent, DOUBLE_CLICK_MS);
  }
});

// A notice is shown once, and not again after a reload.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
// Reloading the answer to a form, or going back to it, would send that form again.
const instead = document.querySelector("[data-reloads-as]")?.getAttribute("data-reloads-as");
if (instead) history.replaceState(null, "", instead);
for (const form of document.forms) if (form.hasAttribute("data-check")) checkAsYouGo(form);
if (document.querySelector("[data-poll]")) setTimeout(poll, POLL_INTERVAL_MS);
