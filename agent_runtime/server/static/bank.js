// The front page: what the agent has learnt, task by task.

import { get, page, send, url } from "./api.js";
import { button, card, chip, fill, folded, h, row, scoreOf, table, when } from "./dom.js";
import { taskLink } from "./links.js";
import { askNewTask, askUpload } from "./task_forms.js";

export async function bankView(root) {
  const [list, removed] = [h("div.stack"), h("div.stack")];
  const search = h("input", { type: "search", placeholder: "Find a task by name", ariaLabel: "Find a task" });
  const worlds = await get(url(["worlds"]));

  async function load(address, earlier = []) {
    const asked = search.value;
    const { items, next } = await page(address);
    if (asked !== search.value) return;
    const tasks = [...earlier, ...items];
    fill(
      list,
      tasks.length ? groupsOf(tasks, worlds, asked !== "") : h("section.card", "No task matches."),
      next && h("div", button("Show more", () => load(next, tasks))),
    );
  }

  async function listRemoved() {
    const restore = (task) => send("POST", url(["tasks", task, "restore"])).then(() => (location.hash = taskLink(task)));
    const rows = (await get(url(["bank", "removed"]))).map(({ task, removed_at }) =>
      row([task, when(removed_at), button("Restore", () => restore(task))]),
    );
    fill(removed, rows.length > 0 && folded(`Removed (${rows.length})`, table(["Task", "Removed", ""], rows)));
  }

  search.oninput = () => load(url(["tasks"], { search: search.value.trim().replaceAll(" ", "_") }));
  const actions = [button("Upload a task", askUpload), button("Add a task", () => askNewTask(worlds), { primary: true })];
  fill(root, h("div.row", h("h1.grow", "What your agent has learnt"), search, actions), list, removed);
  await Promise.all([search.oninput(), listRemoved()]);
}

export function promptOf({ prompt }) {
  if (typeof prompt === "string") return `“${prompt}”`;
  return prompt ? `A ${Object.keys(prompt)[0]} as its prompt` : "No prompt";
}

function groupsOf(tasks, worlds, isSearch) {
  const worldOf = (task) => worlds.find(({ name }) => name === task.world);
  const groupOf = (task) => {
    if (task.skills.length) return "used";
    if (!worldOf(task) || worldOf(task).unavailable) return "unplayable";
    return worldOf(task).default ? "unused" : "elsewhere";
  };
  const { used = [], unused = [], elsewhere = [], unplayable = [] } = Object.groupBy(tasks, groupOf);
  const aside = (title, some, ...notes) =>
    some.length > 0 && Object.assign(folded(`${title} (${some.length})`, notes, promptTable(some)), { open: isSearch });
  const reasons = new Set(unplayable.map((task) => worldOf(task)?.unavailable));
  const headings = ["Task and backbone", "Untuned score [95%]", "Active score [95%]", "Active skill"];
  return [
    used.length > 0
      ? h("section.card", table(headings, used.flatMap((task) => task.skills.map((one) => standingRow(task, one)))))
      : !isSearch && h("p.soft", "Nothing yet. Add a task of your own, or open one below, and tune it."),
    unused.length > 0 && card("Ready to tune", promptTable(unused)),
    aside("Tasks of other worlds", elsewhere),
    aside("Tasks that cannot be played here", unplayable, [...reasons].map((reason) => h("p.soft", reason))),
  ];
}

function standingRow(task, { backbone, active_version: active, untuned_score: untuned, active_score: now }) {
  const missing = () => h("span.soft", Object.keys(task.reward).length ? "not measured" : "people judge it");
  const href = taskLink(task.task, task.skills.length > 1 && "skills", task.skills.length > 1 && backbone);
  return row([
    h("div.name", h("a", { href }, breakable(task.task)), " ", h("span.soft", backbone)),
    scoreOf(untuned, task) || missing(),
    scoreOf(active ? now : untuned, task) || missing(),
    active ? chip(`version ${active}`, "active") : chip("untuned", ""),
  ]);
}

function promptTable(tasks) {
  return table(["Task", "Prompt"], tasks.map((task) => row([h("a", { href: taskLink(task.task) }, breakable(task.task)), promptOf(task)])));
}

/** A narrow screen may then wrap a name between its words, and not inside one. */
const breakable = (name) => name.split(/(?<=[._])/).map((word) => [word, h("wbr")]);
