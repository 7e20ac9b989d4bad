// Building blocks. Strings become text nodes and never markup, so names and prompts stay text.

export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (parts[0]?.constructor === Object) Object.assign(element, parts.shift());
  return fill(element, ...parts);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const chip = (text, kind = text) => h("span", { className: `chip ${kind}` }, text);
export const field = (name, input, hint) => h("label.field", h("span", name), input, hint && h("small", hint));
export const empty = (title, text, ...actions) => h("section.card.empty", h("h2", title), h("p", text), actions);
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const card = (title, ...parts) => h("section.card", h("h2", title), parts);
export const folded = (title, ...parts) => h("details.card", h("summary", title), parts);
export const numberInput = (name, placeholder, min = 1) => h("input", { name, placeholder, type: "number", min });

/** Leaves an element alone if it would look the same, so that the pointer and the focus keep their place. */
export function refresh(element, ...children) {
  const fresh = fill(element.cloneNode(), ...children);
  if (!fresh.isEqualNode(element)) element.replaceChildren(...fresh.childNodes);
  return element;
}

export function table(headings, rows) {
  return h("table", h("thead", h("tr", headings.map((heading) => h("th", heading)))), h("tbody", rows));
}

export const row = (cells, properties = {}) => h("tr", properties, cells.map((cell) => h("td", [cell])));

export const options = (choices) => choices.map(([value, text]) => h("option", { value }, text));
export const select = (name, choices) => h("select", { name }, options(choices));

export const figure = (value, metric) => (metric === "success" ? `${(100 * value).toFixed(1)}%` : value.toFixed(2));

export function score(estimate, metric = estimate?.metric) {
  if (estimate?.mean == null) return "";
  const ends = estimate.interval?.map((end) => figure(end, metric));
  return h("span.score", figure(estimate.mean, metric), ends && h("small", ` [${ends.join(", ")}]`));
}

/** One that was measured under another definition of the task may be on another scale, and says so. */
export function scoreOf(measured, task) {
  const isStale = measured && measured.task_revision !== task.revision;
  return isStale ? h("span.soft", score(measured), ` under revision ${measured.task_revision}`) : score(measured);
}

let noticeTimer;

export function notify(text, kind = "") {
  const notice = document.getElementById("notice");
  const followsNews = kind === "warning" && !notice.hidden && !notice.className;
  Object.assign(notice, { hidden: false, className: kind, textContent: followsNews ? `${notice.textContent} ${text}` : text });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), kind ? 9000 : 3000);
}

/** It acts once for a double click, and not again while its action runs. */
export function button(text, action, { primary, key, disabled = false } = {}) {
  const element = h(primary ? "button.primary" : "button", { type: "button", disabled }, text, key && h("kbd", key));
  element.onclick = async ({ detail: clicks }) => {
    if (clicks > 1) return;
    if (clicks) element.blur(); // Or it would take Space and Enter from the game.
    if (element.ariaBusy) return;
    element.ariaBusy = true; // Not disabled, which would drop the focus.
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  };
  return element;
}

export function filePicker(text, accept, action, multiple = false) {
  const input = h("input", { type: "file", accept, multiple, hidden: true });
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    return action(files);
  };
  return h("span", button(text, () => input.click()), input);
}

/** A form in a dialog. `submit` gets the fields that were filled in, and its error is shown in place. */
export function ask(title, fields, verb, submit) {
  const problem = h("p.problem", { role: "alert" });
  const go = h("button.primary", verb);
  const actions = h("div.row", h("span.grow"), button("Cancel", () => dialog.close()), go);
  const form = h("form.stack", h("h2", title), fields, problem, actions);
  const dialog = h("dialog", { onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const filled = [...new FormData(form)].filter(([, value]) => value !== "" && value.name !== "");
    const typed = filled.map(([name, value]) => [name, form.elements[name].type === "number" ? +value : value]);
    go.disabled = true;
    try {
      await submit(Object.fromEntries(typed));
      dialog.close();
    } catch (error) {
      problem.textContent = inWordsOf(form, error.message);
    }
    go.disabled = false;
  };
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The host names a faulty field by its key, as in `tune.rounds:`, and a person knows it by its label. */
export function inWordsOf(form, message) {
  const label = (name) => form.elements[name]?.closest?.("label")?.firstChild.textContent;
  return message.replace(/\b(?:\w+\.)?([a-z_]+): /g, (whole, name) => (label(name) ? `${label(name)}: ` : whole));
}

export const confirm = (title, text, verb, action) => ask(title, [text].flat().map((line) => h("p", line)), verb, action);

/** `actions` are by `KeyboardEvent.code`. Keys that are meant for a form or the browser are left alone. */
export function onKeys(actions, signal, { repeats = false } = {}) {
  const handle = (event) => {
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, input, select, textarea");
    const pressesFocused = ["Enter", "Space"].includes(event.code) && event.target.closest("a, button, summary");
    if (isTaken || pressesFocused || !Object.hasOwn(actions, event.code)) return;
    event.preventDefault();
    if (repeats || !event.repeat) actions[event.code](event);
  };
  addEventListener("keydown", handle, { signal });
}
