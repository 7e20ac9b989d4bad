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

export function table(headings, rows) {
  return h("table", h("thead", h("tr", headings.map((heading) => h("th", heading)))), h("tbody", rows));
}

export const row = (cells, properties = {}) => h("tr", properties, cells.map((cell) => h("td", [cell])));

export const options = (choices) => choices.map(([value, text]) => h("option", { value }, text));
export const select = (name, choices) => h("select", { name }, options(choices));

export function score(estimate, metric) {
  if (estimate?.mean == null) return "";
  const show = (value) => (metric === "success" ? `${(100 * value).toFixed(1)}%` : value.toFixed(2));
  return show(estimate.mean) + (estimate.interval ? ` [${estimate.interval.map(show).join(", ")}]` : "");
}

let noticeTimer;

export function notify(text, kind = "") {
  const notice = Object.assign(document.getElementById("notice"), { hidden: false, className: kind });
  notice.textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), kind ? 9000 : 3000);
}

/** It acts once for a double click, and is disabled while its action runs. */
export function button(text, action, { primary, key, disabled = false } = {}) {
  const element = h(primary ? "button.primary" : "button", { type: "button", disabled }, text, key && h("kbd", key));
  element.onclick = async ({ detail: clicks }) => {
    if (clicks > 1) return;
    if (clicks) element.blur(); // Or it would take Space and Enter from the game.
    element.disabled = true;
    try {
      await action();
    } finally {
      element.disabled = disabled;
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
  const confirm = h("button.primary", verb);
  const actions = h("div.row", h("span.grow"), button("Cancel", () => dialog.close()), confirm);
  const form = h("form.stack", h("h2", title), fields, problem, actions);
  const dialog = h("dialog", { onclose: () => dialog.remove() }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const filled = [...new FormData(form)].filter(([, value]) => value !== "" && value.name !== "");
    const typed = filled.map(([name, value]) => [name, form.elements[name].type === "number" ? +value : value]);
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(typed));
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  };
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

/** `actions` are by `KeyboardEvent.code`. Keys that are meant for a form or the browser are left alone. */
export function onKeys(actions, signal, { repeats = false } = {}) {
  const handle = (event) => {
    const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog, input, select");
    const pressesFocused = ["Enter", "Space"].includes(event.code) && event.target.closest("a, button");
    if (isTaken || pressesFocused || !Object.hasOwn(actions, event.code)) return;
    event.preventDefault();
    if (repeats || !event.repeat) actions[event.code](event);
  };
  addEventListener("keydown", handle, { signal });
}
