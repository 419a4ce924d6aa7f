"use strict";
const SETTLING = 800, LOOK_TIMEOUT = 6000, INPUT_TIMEOUT = 30000;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog"), footer = document.querySelector("footer");
const query = () => new URLSearchParams(location.search);
let latest = 0, settling, opener, lastHeard = new Date();

// When questions move or a dialog opens, the second half of a double click could reach what is now under the pointer.
// So those buttons take no click for a moment. The keyboard still works.
function unsettle() {
  clearTimeout(settling);
  settling = setTimeout(() => ((settling = undefined), markButtons()), SETTLING);
  markButtons();
}

function markButtons() {
  for (const button of all(".inline button, .question button")) button.ariaDisabled = settling ? "true" : null;
}

// Makes an element like its newer self. It keeps the nodes that it can, and so the focus, what is typed and what is open.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data === fresh.data || (old.data = fresh.data));
  if ("own" in old.dataset) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (["open", "aria-invalid", "aria-busy", "aria-disabled"].includes(name)) continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  const spare = Map.groupBy(old.childNodes, (node) => node.id || node.nodeName);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(node.id || node.nodeName)?.shift();
    if (kept) morph(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, at) => old.childNodes[at] === node || old.insertBefore(node, old.childNodes[at] ?? null));
}

// If what had the focus has gone, the focus goes to the heading above it, and not to the next question's Yes.
function keepingFocus(element, change) {
  const section = element?.closest("section")?.id;
  change();
  if (dialog.open || !element || element === document.body) return;
  const heading = byId(section)?.querySelector("h2[tabindex]") ?? byId("main");
  const target = element.isConnected ? element : heading;
  if (document.activeElement !== target) target.focus({ preventScroll: true });
}

function draw(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  if (!fresh.getElementById("nav") !== !byId("nav")) return location.reload();
  const places = () => all(".question, .inline").map((one) => one.getBoundingClientRect().top + scrollY + one.id);
  const before = places();
  keepingFocus(document.activeElement, () => {
    for (const id of ["top", "nav", "main"].filter(byId)) morph(byId(id), fresh.getElementById(id));
  });
  document.title = fresh.title;
  const after = places();
  if (all(".question").length && before.some((place, at) => place !== after[at])) unsettle();
  else markButtons();
}

async function refresh() {
  const mine = ++latest;
  let html, trouble = "";
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(LOOK_TIMEOUT) });
    html = await response.text();
    if (response.status === 401) trouble = "This link no longer works. Open the new one that the server has printed.";
    else if (!response.ok) trouble = new DOMParser().parseFromString(html, "text/html").getElementById("cause")?.textContent ?? "The server has a fault.";
  } catch {
    trouble = "The server does not answer.";
  }
  if (mine !== latest) return;
  const age = Math.max(Math.round((new Date() - lastHeard) / 60000), 0);
  const banner = trouble && !byId("cause") ? `${trouble} What you see is ${age ? `${age} min old` : "no longer live"}.` : "";
  if (byId("lost").textContent !== banner) byId("lost").textContent = banner;
  if (!trouble) (lastHeard = new Date()), draw(html);
}

function say(text, kind) {
  footer.hidden = !text;
  footer.className = kind ?? "";
  byId("said").textContent = text;
}

// What has been typed and not sent is kept for this tab, so that it outlives a reload.
const draftKey = (field) => `${query().get("agent")} ${field.id} ${query().get("view") ?? "now"}`;
const draftable = (within) => all("form[data-do] :is(input, select)[id]", within);

function reveal(field) {
  for (let box = field.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
}

function complain(form, { error, field }) {
  const source = opener?.form && form.closest("dialog") && field ? opener.form : form;
  const place = all(".error", source).find((one) => field && one.dataset.for === field);
  const input = place && source.elements[field];
  if (input) {
    dialog.close();
    place.textContent = error;
    input.ariaInvalid = "true";
    reveal(input);
    return input.focus();
  }
  const general = (form.closest("dialog") ?? form).querySelector(".error[data-for='']");
  if (general) general.textContent = error;
  else say(error, "bad");
}

async function send(form, button) {
  for (const error of all(".error", form.closest("dialog") ?? form)) error.textContent = "";
  for (const input of all("[aria-invalid]", form)) input.ariaInvalid = null;
  say("");
  if (!form.closest("dialog")) opener = button;
  const source = opener?.form, sent = Object.fromEntries(new FormData(form, button));
  const request = {
    method: "POST",
    headers: { authorization: "Bearer " + query().get("token") },
    body: JSON.stringify(sent),
    signal: AbortSignal.timeout(INPUT_TIMEOUT),
  };
  const unheard = { error: "The server has not answered, so this may or may not have been done. Look before you try again." };
  const address = `/do/${form.dataset.do}?${new URLSearchParams({ agent: query().get("agent") ?? "" })}`;
  const reply = await fetch(address, request).then((response) => response.json()).catch(() => unheard);
  if (reply.error) return complain(form, reply);
  if (reply.dialog) {
    dialog.innerHTML = reply.dialog;
    if (!dialog.open) dialog.showModal();
    byId("dialog-title").focus();
    return unsettle();
  }
  dialog.close();
  const fields = draftable().filter((one) => one.form === source);
  if (fields.every((field) => field.value === (sent[field.name] ?? field.value))) {
    for (const field of fields) sessionStorage.removeItem(draftKey(field));
    source?.reset();
  }
  say(reply.said, reply.waits ? "waits" : "");
  await refresh();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.do) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return byId("lost").textContent && say("It has not yet answered what you last sent from here, so this was not sent.", "waits");
  form.ariaBusy = "true";
  if (form.matches(".inline, .question form")) unsettle();
  await send(form, event.submitter).finally(() => (form.ariaBusy = null));
});
document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.ariaDisabled === "true" && event.detail > 0) return event.preventDefault();
  if (target.id === "dismiss") return say(""), byId("main").focus({ preventScroll: true });
  if (!target.matches("a[data-stay]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "", target.href);
  refresh();
});
document.addEventListener("input", ({ target }) => {
  if (target.id && target.form?.dataset.do) sessionStorage.setItem(draftKey(target), target.value);
});
dialog.addEventListener("close", () => opener?.isConnected || document.activeElement !== document.body || byId("main").focus({ preventScroll: true }));

for (const field of draftable()) {
  const draft = sessionStorage.getItem(draftKey(field));
  if (draft) (field.value = draft), reveal(field);
}
(async () => {
  for (let took = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, Math.min(Math.max(document.hidden ? 5000 : 1000, 5 * took), 5000)));
    const start = performance.now();
    await refresh();
    took = performance.now() - start;
  }
})();
