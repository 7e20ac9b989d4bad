// A task's versions and their history, beside the chosen one.

import { all, get, send } from "./api.js";
import { button, card, chip, empty, fill, folded, h, notify, refresh, row, scoreOf, table, when } from "./dom.js";
import { askEvaluation, askImproving, askRegistration, askTuning } from "./skill_forms.js";
import { madeBy, trialOf, versionDetail } from "./version.js";

const RECENT_HISTORY = 10;

export async function skillsTab(body, context) {
  const [toolbar, versions, history, detail] = [h("div.row"), h("section.card"), h("div.stack"), h("section.card")];
  const panels = h("div.columns", h("div.stack", versions, history), detail);
  const untuned = empty("Not tuned yet", "Tune it to make a first skill.");
  let [skills, chosen] = [[], null];

  async function load() {
    const isUsed = context.task.skills.some((one) => one.backbone === context.backbone);
    const activations = isUsed ? await get(context.url(["history"])) : [];
    const known = skills.length;
    skills = isUsed ? await all(context.url(["skills"])) : [];
    if (skills.length !== known) chosen = known ? skills.length - 1 : context.active;
    refresh(toolbar, actions(context, activations));
    [panels.hidden, untuned.hidden] = [!skills.length, skills.length > 0];
    refresh(history, historyCards(activations));
    fill(versions, table(["Version", "Made by", "Score [95%]", ""], skills.toReversed().map(versionRow)));
    if (skills.length) await choose(chosen);
  }

  function versionRow(skill) {
    const cells = [
      h("a", { href: context.link("skills"), onclick: (event) => event.preventDefault() }, `Version ${skill.version}`),
      madeBy(skill),
      scoreOf(skill.score, context.task),
      skill.active ? chip("active") : trialOf(skill, context)?.state === "open" && chip("on trial", "open"),
    ];
    return row(cells, { className: "choosable", version: skill.version, onclick: () => choose(skill.version) });
  }

  async function choose(version) {
    chosen = version;
    for (const line of versions.querySelectorAll("tr.choosable")) line.classList.toggle("chosen", line.version === version);
    const parts = await versionDetail(skills[version], skills, context);
    if (chosen === version) fill(detail, parts);
  }

  context.standingChanged = load;
  context.jobEnded = () => skills.length && choose(chosen);
  fill(body, toolbar, panels, untuned);
  await load();
}

/** Each acts on the version that is shown as active when it is pressed. */
function actions(context, activations) {
  const { task, backbone } = context;
  const mark = task.improving.find((one) => one.backbone === backbone);
  const isScored = Object.keys(task.reward).length > 0;
  const standing = activations.reduce((count, entry) => count + (entry.action === "promote" ? 1 : -1), 0);
  const rollBack = async () => {
    const skill = await send("POST", context.url(["rollback"], { if_active: context.active })).finally(context.reload);
    notify(`Version ${skill.version} is active again.`);
  };
  const stop = () => send("DELETE", context.url(["improving"])).then(context.reload);
  return [
    button("Tune", () => askTuning(context), { primary: true }),
    isScored && button("Evaluate", () => askEvaluation(context)),
    button("Register", () => askRegistration(context)),
    button("Roll back", rollBack, { disabled: standing < 2 }),
    h("span.grow"),
    mark && [chip(mark.state), h("span.soft", `${mark.spent.toLocaleString()} of ${mark.budget.toLocaleString()} episodes`)],
    mark?.state === "improving" && button("Stop improving", stop),
    mark?.state !== "improving" && isScored && button("Keep improving", () => askImproving(context)),
  ];
}

function historyCards(activations) {
  const rows = activations.toReversed().map((entry) => {
    const what = `${entry.action === "promote" ? "Promoted" : "Rolled back to"} version ${entry.version}`;
    return row([h("span.soft", when(entry.created_at)), what, entry.reason]);
  });
  const earlier = rows.splice(RECENT_HISTORY);
  const headings = ["When", "What", "Why"];
  return [card("History", table(headings, rows)), earlier.length > 0 && folded(`Earlier (${earlier.length})`, table(headings, earlier))];
}
