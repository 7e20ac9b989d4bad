// Plans, the script editor, and the list of finished runs.

import { get, send, submitJob, url, watch } from "./api.js";
import { ask, button, confirm, field, fill, h, inWordsOf, numberInput, row, score, select, table, when } from "./dom.js";
import { jobLines } from "./jobs.js";
import { climbLink, runLink } from "./links.js";
import { doer, listed, rate, skillsOf } from "./run.js";

const RUNS_LISTED = 50;

export async function scriptsView(root, signal) {
  const [examples, worlds] = await Promise.all([get(url(["scripts"])), get(url(["worlds"]))]);
  const [jobs, runs] = [jobLines(), h("section.card")];
  const planning = worlds.filter((world) => world.plans).sort((a, b) => b.default - a.default);
  // The jobs come after the forms, so that a new one moves no button.
  fill(root, h("h1", "Scripts"), h("div.columns", editor(examples), planning.length > 0 && planner(planning)), jobs.element, runs);

  let ended;
  await watch(() => get(url(["jobs"], { limit: 50 })), signal, async (latest) => {
    const own = latest.filter(({ kind }) => kind === "run" || kind === "improve");
    jobs.show(own);
    const finished = own.filter((job) => job.finished_at).map((job) => job.id).join();
    if (finished === ended) return;
    ended = finished;
    const found = await get(url(["runs"], { limit: RUNS_LISTED }));
    const headings = ["Script", "Skills", "Episodes", "Success [95%]", "Score [95%]", "Finished"];
    fill(
      runs,
      h("h2", found.length < RUNS_LISTED ? "Runs" : `The newest ${RUNS_LISTED} runs`),
      found.length ? table(headings, found.map(runRow)) : h("p.soft", "None yet."),
    );
  });
}

function runRow(run) {
  return row([h("a", { href: runLink(run.id) }, run.script), skillsOf(run), run.episodes, rate(run), score(run.score), when(run.created_at)]);
}

function askImprovement(subject) {
  const fields = [
    h("p.soft", "It plays the whole plan, tunes its skills, and keeps a change only if the plan does better. No other plan is affected."),
    field("Budget, in episodes", Object.assign(numberInput("budget", "", 128), { value: 10000, required: true })),
    h("label.row", h("input", { name: "idle", type: "checkbox" }), "Only while the host has no other job"),
  ];
  ask("Improve the plan", fields, "Start", async ({ budget, idle }) => {
    location.hash = climbLink((await submitJob({ kind: "improve", ...subject, budget, idle: Boolean(idle) })).id);
  });
}

/** A form whose error is shown in place, since it names a line or a word to mend. */
function form(title, parts, submit) {
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    problem.textContent = "";
    event.submitter.disabled = true;
    await submit().catch((error) => (problem.textContent = inWordsOf(event.target, error.message)));
    event.submitter.disabled = false;
  };
  return h("form.card", { onsubmit }, h("h2", title), parts, problem);
}

function editor(examples) {
  const text = h("textarea", { rows: 14, spellcheck: false, required: true, ariaLabel: "Script" });
  text.value = sessionStorage.script ?? examples[0]?.text ?? "";
  text.oninput = () => (sessionStorage.script = text.value);
  const example = select("example", [["", "Load an example"], ...examples.map(({ name, text }) => [text, name])]);
  example.ariaLabel = "Example";
  example.onchange = () => {
    const chosen = example.value;
    const load = () => (sessionStorage.script = text.value = chosen);
    const isEdited = text.value.trim() && !examples.some((one) => one.text === text.value);
    example.value = "";
    if (isEdited) confirm("Replace your script?", "What you have typed will be lost.", "Replace", load);
    else load();
  };
  const episodes = h("input.short", { name: "episodes", type: "number", min: 1, value: 100, required: true });
  const untuned = h("input", { type: "checkbox" });
  const improve = button("Improve", () => askImprovement({ goal: text.value }));
  const controls = [h("label.row", "Episodes", episodes), h("label.row", untuned, "Untuned"), improve, h("button.primary", "Run")];
  return form("Run a script", [text, h("div.row", example, h("span.grow"), controls)], () =>
    submitJob({ kind: "run", script: text.value, episodes: +episodes.value, untuned: untuned.checked }),
  );
}

function planner(worlds) {
  const goal = h("input", { required: true, placeholder: "make me an iron sword" });
  const have = h("input", { placeholder: "nothing" });
  const world = Object.assign(select("world", worlds.map(({ name }) => [name, name])), { ariaLabel: "World" });
  const steps = h("div.stack");
  const parts = [field("Goal", goal), field("Held already", have), h("div.row", world, h("span.grow"), h("button", "Plan")), steps];
  return form("Find a plan", parts, async () => {
    fill(steps);
    const plan = await send("POST", url(["plans"]), { goal: goal.value, have: have.value, world: world.value });
    const rows = plan.steps.map((step) => row([`${step.kind} ${step.count} ${step.item}`, listed(step.uses), doer(step)]));
    const improve = () => askImprovement({ goal: plan.goal, world: plan.world });
    fill(
      steps,
      rows.length ? table(["Step", "Uses", "By"], rows) : "It is held already.",
      plan.note && h("p.soft", plan.note),
      rows.length > 0 && !worlds[world.selectedIndex].unavailable && h("div", button("Improve this plan", improve)),
    );
  });
}
