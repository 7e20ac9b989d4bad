// One task: its heading, its latest jobs and its tabs.

import { get, send, url } from "./api.js";
import { promptOf } from "./bank.js";
import { chip, fill, h, plural, select, words } from "./dom.js";
import { jobLine, watchJobs } from "./jobs.js";
import { labellingTab } from "./labelling.js";
import { taskLink } from "./links.js";
import { playingTab } from "./playing.js";
import { skillsTab } from "./skills.js";
import { trialTab } from "./trial.js";

const TABS = new Map([
  ["skills", ["Skills", skillsTab]],
  ["label", ["Label", labellingTab]],
  ["trial", ["Trial", trialTab]],
  ["play", ["Demonstrate", playingTab]],
]);

export async function taskView(root, signal, name, tab = "skills", backbone = undefined) {
  const [heading, jobs, tabs, body] = [h("div.row"), h("section.card"), h("nav.tabs"), h("div.stack")];

  /** What a tab works with. It may set `jobEnded`. */
  const context = {
    signal,
    url: (path, query) => url(["tasks", name, ...path], { backbone: context.backbone, ...query }),
    link: (to) => taskLink(name, to, backbone),
    submit: (kind, options) => send("POST", url(["jobs"]), { kind, task: name, backbone: context.backbone, ...options }),
    async reload() {
      const [task, trials] = await Promise.all([get(url(["tasks", name])), get(url(["tasks", name, "trials"]))]);
      const standing = backbone ? task.skills.find((one) => one.backbone === backbone) : task.skills[0];
      Object.assign(context, { task, backbone: backbone ?? standing?.backbone, active: standing?.active_version ?? 0 });
      context.trials = trials.filter((trial) => trial.backbone === context.backbone);
      fill(heading, headingOf(context, tab));
      fill(tabs, [...TABS].map(([key, [title]]) => tabLink(context, key, title, key === tab)));
    },
  };
  await context.reload();
  if (signal.aborted) return;
  document.title = `${context.task.name} · agent-runtime`;
  fill(root, heading, jobs, tabs, body);

  let ended;
  await watchJobs({ task: name, limit: 20 }, signal, async (latest) => {
    const shown = latest.filter((job, index) => index === 0 || !job.finished_at);
    fill(jobs, shown.map(jobLine)).hidden = !shown.length;
    const earlier = ended;
    ended = new Set(latest.filter((job) => job.finished_at).map((job) => job.id));
    for (const job of latest.filter(({ id }) => earlier && ended.has(id) && !earlier.has(id))) {
      await context.reload();
      await context.jobEnded?.(job);
    }
  });
  await (TABS.get(tab) ?? TABS.get("skills"))[1](body, context);
}

function headingOf({ task, backbone, active }, tab) {
  const rewards = Object.keys(task.reward).map(words).join(", ");
  const facts = `${plural(task.horizon, "step")} · ${rewards ? `rewarded for ${rewards}` : "no reward, so people judge it"}`;
  const backbones = select("backbone", task.skills.map((one) => [one.backbone, one.backbone]));
  Object.assign(backbones, { value: backbone, ariaLabel: "Backbone" });
  backbones.onchange = () => (location.hash = taskLink(task.task, tab, backbones.value));
  return [
    h("div.grow", h("h1", task.task), h("p.soft", `“${promptOf(task)}” · ${facts}`)),
    task.skills.length > 1 && backbones,
    chip(`version ${active} is active`, "active"),
  ];
}

function tabLink({ task, trials, link }, key, title, isCurrent) {
  const count = { label: task.labels, play: task.demonstrations }[key];
  const isWaiting = key === "trial" && trials.some((trial) => trial.state === "open");
  const badge = isWaiting ? chip("waiting", "open") : count > 0 && chip(count.toLocaleString(), "");
  return h("a", { href: link(key), ariaCurrent: isCurrent ? "page" : null }, title, badge && [" ", badge]);
}
