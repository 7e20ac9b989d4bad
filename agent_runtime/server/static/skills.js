// A task's versions, with the lineage, curve and video of the chosen one.

import { all, get, send } from "./api.js";
import { button, chip, empty, fill, h, notify, row, score, table, when } from "./dom.js";
import { askEvaluation, askImproving, askRegistration, askTuning } from "./skill_forms.js";

export async function skillsTab(body, context) {
  const [versions, detail] = [h("section.card"), h("section.card")];
  let skills;

  async function load(chosen) {
    const { task, backbone } = context;
    const isUsed = task.skills.some((one) => one.backbone === backbone);
    const history = isUsed ? await get(context.url(["history"])) : [];
    skills = isUsed ? await all(context.url(["skills"])) : [];
    const panels = h("div.columns", h("div.stack", versions, historyCard(history)), detail);
    const untuned = empty("Only the prompt so far", "Tune it to make a first skill.");
    fill(body, actions(context, history, reload), skills.length ? panels : untuned);
    if (skills.length) choose(skills[chosen ?? context.active]);
  }

  async function reload(chosen) {
    await context.reload();
    await load(chosen);
  }

  function choose(chosen) {
    const rows = skills.toReversed().map((skill) => {
      const cells = [
        h("a", { href: context.link("skills"), onclick: (event) => event.preventDefault() }, `Version ${skill.version}`),
        skill.parent === null ? skill.origin : `${skill.optimizer}, from ${skill.parent}`,
        score(estimateOf(skill, skills), context.task.metric),
        skill.active ? chip("active") : trialOf(skill, context)?.state === "open" && chip("on trial", "open"),
      ];
      return row(cells, { className: skill === chosen ? "choosable chosen" : "choosable", onclick: () => choose(skill) });
    });
    fill(versions, table(["Version", "Made by", "Score [95%]", ""], rows));
    fill(detail, detailOf(chosen, skills, context, reload));
  }

  context.jobEnded = ({ result }) => load(result?.candidate_version ?? result?.version);
  await load();
}

function actions(context, history, reload) {
  const { task, backbone } = context;
  const mark = task.improving.find((one) => one.backbone === backbone);
  const isScored = Object.keys(task.reward).length > 0;
  const standing = history.reduce((count, entry) => count + (entry.action === "promote" ? 1 : -1), 0);
  const rollBack = async () => {
    notify(`Version ${(await send("POST", context.url(["rollback"]))).version} is active again.`);
    await reload();
  };
  const stop = () => send("DELETE", context.url(["improving"])).then(() => reload());
  return h(
    "div.row",
    button("Tune", () => askTuning(context), { primary: true }),
    isScored && button("Evaluate", () => askEvaluation(context)),
    button("Register", () => askRegistration(context, reload)),
    button("Roll back", rollBack, { disabled: standing < 2 }),
    h("span.grow"),
    mark && [chip(mark.state), h("span.soft", `${mark.spent.toLocaleString()} of ${mark.budget.toLocaleString()} episodes`)],
    mark?.state === "improving" && button("Stop improving", stop),
    mark?.state !== "improving" && isScored && button("Keep improving", () => askImproving(context, reload)),
  );
}

const trialOf = (skill, { trials }) => trials.find((trial) => trial.candidate === skill.version);

/** A prompt has no score of its own, but a version that was tuned from it measured one. */
function estimateOf(skill, skills) {
  return skill.details.candidate ?? skills.find((child) => child.parent === skill.version)?.details.start;
}

function detailOf(skill, skills, context, reload) {
  const lineage = [skill];
  while (lineage[0].parent !== null) lineage.unshift(skills[lineage[0].parent]);
  const address = (what) => context.url(["skills", skill.version, what]);
  const promote = () => send("POST", address("promote")).then(() => reload(skill.version));
  const prompt = lineage[0].details.prompt?.text ?? lineage[0].details.task_prompt;
  return [
    h(
      "div.row",
      h("h2.grow", `Version ${skill.version}`),
      h("a.button", { href: address("export") }, "Export"),
      button("Promote", promote, { disabled: skill.active }),
    ),
    h("p", trialOf(skill, context)?.reason ?? skill.reason),
    h("p.soft", `Lineage: ${typeof prompt === "string" ? `“${prompt}” → ` : ""}${lineage.map((one) => `version ${one.version}`).join(" → ")}`),
    skill.details.candidate && h("img.wide", { src: address("curve"), alt: "The learning curve" }),
    skill.version > 0 && comparison(address("video"), () => context.submit("video", { version: skill.version })),
  ];
}

function comparison(src, film) {
  const video = h("video.wide", { src, controls: true, muted: true, loop: true, autoplay: true });
  video.onerror = () => video.replaceWith(h("div", button("Film before and after", film)));
  return video;
}

function historyCard(history) {
  const rows = history.slice(-20).toReversed().map((entry) => {
    const what = `${entry.action === "promote" ? "Promoted" : "Rolled back to"} ${entry.version}`;
    return row([h("span.soft", when(entry.created_at)), what, entry.reason]);
  });
  return h("section.card", h("h2", "History"), table(["When", "What", "Why"], rows));
}
