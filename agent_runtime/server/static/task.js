// One task: its heading, its latest jobs and its tabs. It follows what others do to the task.

import { get, submitJob, url, watch } from "./api.js";
import { promptOf } from "./bank.js";
import { button, chip, fill, h, plural, refresh, select, words } from "./dom.js";
import { jobLines } from "./jobs.js";
import { labellingTab } from "./labelling.js";
import { taskLink } from "./links.js";
import { playingTab } from "./playing.js";
import { skillsTab } from "./skills.js";
import { askEdit, askRemoval } from "./task_forms.js";
import { trialTab } from "./trial.js";

const TABS = new Map([
  ["skills", ["Skills", skillsTab]],
  ["label", ["Label", labellingTab]],
  ["trial", ["Trial", trialTab]],
  ["play", ["Demonstrate", playingTab]],
]);

export async function taskView(root, signal, name, tab = "skills", backbone = undefined) {
  const [heading, tabs, body, jobs] = [h("div.row"), h("nav.tabs"), h("div.stack"), jobLines()];
  const load = () => Promise.all([get(url(["tasks", name])), get(url(["tasks", name, "trials"]))]);
  let standingShown;

  /** What a tab works with. It may set `jobEnded`, and `standingChanged` for new versions and revisions. */
  const context = {
    signal,
    worlds: await get(url(["worlds"])),
    url: (path, query) => url(["tasks", name, ...path], { backbone: context.backbone, ...query }),
    link: (to) => taskLink(name, to, backbone),
    submit: (kind, options) => submitJob({ kind, task: name, backbone: context.backbone, ...options }),
    reload: async () => show(await load()),
  };

  async function show([task, trials]) {
    const standing = backbone ? task.skills.find((one) => one.backbone === backbone) : task.skills[0];
    Object.assign(context, { task, backbone: backbone ?? standing?.backbone, active: standing?.active_version ?? 0 });
    context.trials = trials.filter((trial) => trial.backbone === context.backbone);
    context.unavailable = context.worlds.find((world) => world.name === task.world)?.unavailable;
    refresh(heading, headingOf(context, tab));
    refresh(tabs, [...TABS].map(([key, [title]]) => tabLink(context, key, title, key === tab)));
    const earlier = standingShown;
    standingShown = JSON.stringify([standing, task.revision, task.improving, context.trials.map(({ state }) => state)]);
    if (standingShown !== earlier) await context.standingChanged?.();
  }

  await watch(load, signal, show);
  if (signal.aborted) return;
  document.title = `${context.task.name} · agent-runtime`;
  // Episodes need the height, so the jobs go below them.
  fill(root, heading, tab === "skills" ? [jobs.element, tabs, body] : [tabs, body, jobs.element]);

  let ended;
  await watch(() => get(url(["jobs"], { task: name, limit: 20 })), signal, async (latest) => {
    jobs.show(latest);
    const earlier = ended;
    ended = new Set(latest.filter((job) => job.finished_at).map((job) => job.id));
    for (const job of latest.filter(({ id }) => earlier && ended.has(id) && !earlier.has(id))) {
      await context.reload();
      await context.jobEnded?.(job);
    }
  });
  await (TABS.get(tab) ?? TABS.get("skills"))[1](body, context);
}

function headingOf(context, tab) {
  const { task, backbone, active, unavailable } = context;
  const weights = Object.entries(task.reward).map(([event, weight]) => `${weight} × ${words(event)}`);
  const facts = [
    promptOf(task),
    plural(task.horizon, "step"),
    weights.length ? `reward: ${weights.join(", ")}` : "no reward, so people judge it",
    task.metric === "success" && "scored by success",
    ...Object.entries(task.guard ?? {}).map(([event, way]) => `guard: ${words(event)} ${way}`),
    ...Object.entries(task.setup).map(([key, value]) => `${words(key)}: ${JSON.stringify(value).replaceAll('"', "")}`),
  ];
  const backbones = select("backbone", task.skills.map((one) => [one.backbone, one.backbone]));
  Object.assign(backbones, { value: backbone, ariaLabel: "Backbone" });
  backbones.onchange = () => (location.hash = taskLink(task.task, tab, backbones.value));
  return [
    h("div.grow", h("h1", task.task), h("p.soft", facts.filter(Boolean).join(" · ")), unavailable && h("p.problem", unavailable)),
    task.skills.length > 1 && backbones,
    chip(`version ${active} is active`, "active"),
    button("Edit task", () => askEdit(context.task, context.reload)),
    task.revision !== null && button("Remove task", () => askRemoval(task)),
  ];
}

function tabLink({ task, trials, active, link }, key, title, isCurrent) {
  const count = { label: task.labels, play: task.demonstrations }[key];
  const isWaiting = key === "trial" && trials.some((trial) => trial.state === "open" && trial.rival === active);
  const badge = isWaiting ? chip("waiting", "open") : count > 0 && chip(count.toLocaleString(), "");
  return h("a", { href: link(key), ariaCurrent: isCurrent ? "page" : null }, title, badge && [" ", badge]);
}
