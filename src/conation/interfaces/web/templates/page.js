"use strict";
const headers = { authorization: "Bearer " + new URLSearchParams(location.search).get("token") };
const title = document.title;
const look = { view: "goals", more: 1, week: 0, find: "" };
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const drawn = new WeakMap();
const SETTLING = 800;
let latest = 0, settled;

// After a click, or when the questions change, cards move. So that the second half of a double click cannot reach the
// one that slides under the pointer, the buttons on cards take no click for a moment. The keyboard still works.
function unsettle() {
  clearTimeout(settled);
  settled = setTimeout(() => ((settled = undefined), markButtons()), SETTLING);
  markButtons();
}

function markButtons() {
  for (const button of all("form.inline:not([data-call=why]) button")) button.ariaDisabled = settled ? "true" : null;
}

// An element that has not changed is left alone, so that focus, typing and open explanations survive an update.
function draw(part, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  const old = new Map([...part.children].map((child) => [drawn.get(child) ?? child.outerHTML, child]));
  const focused = document.activeElement.id;
  const wanted = [...fresh.content.children].map((child) => {
    const source = child.outerHTML, kept = old.get(source) ?? child;
    old.delete(source);
    drawn.set(kept, source);
    return kept;
  });
  const keep = new Set(wanted);
  const moves = [...part.children].some((child, at) => child.id && child.id !== wanted[at]?.id);
  [...part.children].filter((child) => !keep.has(child)).forEach((child) => child.remove());
  wanted.forEach((child, at) => part.children[at] === child || part.insertBefore(child, part.children[at] ?? null));
  if (focused && document.activeElement.id !== focused) document.getElementById(focused)?.focus();
  if (moves && part.id === "part-questions") unsettle();
  else markButtons();
}

async function refresh() {
  const mine = ++latest;
  const parts = await fetch("/parts?" + new URLSearchParams(look), { headers })
    .then((response) => (response.ok ? response.json() : null), () => null);
  if (mine !== latest) return;
  document.getElementById("lost").hidden = parts !== null;
  for (const [id, html] of Object.entries(parts ?? {})) draw(document.getElementById("part-" + id), html);
  const asked = all(".question").length;
  document.title = asked ? `(${asked}) ${title}` : title;
}

function turn() {
  const view = all("[data-view]").find((one) => "#" + one.dataset.view === location.hash) ?? all("[data-view]")[0];
  Object.assign(look, { view: view.dataset.view, more: 1, find: view.querySelector("[data-find]")?.value ?? "" });
  all("[data-view]").forEach((one) => (one.hidden = one !== view));
  all("nav a").forEach((link) => link.setAttribute("aria-current", link.hash === "#" + look.view ? "page" : "false"));
  refresh();
}

function valuesOf(form, button) {
  const values = Object.fromEntries([...new FormData(form, button)].filter(([, value]) => value !== ""));
  if (values.resources) {
    const pairs = values.resources.split(",").map((pair) => pair.split("=").map((word) => word.trim()));
    values.resources = Object.fromEntries(pairs.map(([name, amount]) => [name, amount ?? "?"]));
  }
  return values;
}

async function submit(form, button) {
  const output = form.querySelector("output"), replace = form.querySelector("[data-replace]");
  all(".error", form).forEach((error) => (error.textContent = ""));
  all("input", form).forEach((input) => input.removeAttribute("aria-invalid"));
  if (output?.textContent && form.dataset.call === "why") return output.replaceChildren();
  output?.replaceChildren();
  const reply = await fetch("/api/" + form.dataset.call, { method: "POST", headers, body: JSON.stringify(valuesOf(form, button)) })
    .then((response) => response.json(), () => ({ error: "The agent cannot be reached." }));
  if (replace) replace.hidden = reply.field !== "replace";
  if (reply.error) {
    const errors = all(".error", form), input = form.querySelector(`input[id][name='${reply.field}']`);
    (errors.find((error) => error.dataset.for === reply.field) ?? errors[0]).textContent = reply.error.replace(/^<\w+>:\d+:\d+: /, "");
    input?.setAttribute("aria-invalid", "true");
    return input?.focus();
  }
  if (form.dataset.done) form.reset();
  output?.replaceChildren(form.dataset.done ?? reply.text);
  setTimeout(refresh, 100);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  if (form.matches(".inline:not([data-call=why])")) unsettle();
  await submit(form, event.submitter).finally(() => (form.ariaBusy = null));
});
document.addEventListener("click", (event) => {
  const { dataset, ariaDisabled } = event.target;
  if (ariaDisabled === "true" && event.detail > 0) return event.preventDefault();
  if ("more" in dataset) look.more += 1;
  else if ("week" in dataset) look.week += Number(dataset.week);
  else return;
  refresh();
});
document.addEventListener("input", ({ target }) => {
  all("[data-replace]").forEach((button) => (button.hidden = true));
  if (!("find" in target.dataset)) return;
  look.find = target.value;
  refresh();
});
addEventListener("hashchange", turn);
turn();
(async () => {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 5000 : 1000));
    await refresh();
  }
})();
