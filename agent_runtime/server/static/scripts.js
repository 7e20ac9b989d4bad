// Plans, the script editor, and the list of finished runs.

import { get, send, url } from "./api.js";
import { button, field, fill, h, row, select, table, when } from "./dom.js";
import { jobLine, watchJobs } from "./jobs.js";
import { runLink } from "./links.js";
import { doer, listed, rate } from "./run.js";

export async function scriptsView(root, signal) {
  const [examples, worlds] = await Promise.all([get(url(["scripts"])), get(url(["worlds"]))]);
  const [jobs, runs] = [h("section.card"), h("section.card")];
  const planning = worlds.filter((world) => world.plans).sort((a, b) => b.default - a.default);
  fill(root, h("h1", "Scripts"), jobs, h("div.columns", editor(examples), planning.length > 0 && planner(planning)), runs);

  let ended;
  await watchJobs({ limit: 50 }, signal, async (latest) => {
    const own = latest.filter(({ kind }) => kind === "run" || kind === "improve");
    const shown = own.filter((job, index) => index === 0 || !job.finished_at);
    fill(jobs, shown.map(jobLine)).hidden = !shown.length;
    const finished = own.filter((job) => job.finished_at).map((job) => job.id).join();
    if (finished === ended) return;
    ended = finished;
    const found = await get(url(["runs"], { limit: 50 }));
    const headings = ["Run", "Script", "Skills", "Episodes", "Success [95%]", "Finished"];
    fill(runs, h("h2", "Runs"), found.length ? table(headings, found.map(runRow)) : h("p.soft", "None yet."));
  });
}

function runRow(run) {
  const link = h("a", { href: runLink(run.id) }, `Run ${run.id}`);
  return row([link, run.script, run.untuned ? "untuned" : "active", run.episodes, rate(run), when(run.created_at)]);
}

/** A form whose error is shown in place, since it names a line or a word to mend. */
function form(title, parts, submit) {
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    problem.textContent = "";
    event.submitter.disabled = true;
    await submit().catch((error) => (problem.textContent = error.message));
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
    sessionStorage.script = text.value = example.value || text.value;
    example.value = "";
  };
  const episodes = h("input.short", { type: "number", min: 1, value: 100, required: true });
  const untuned = h("input", { type: "checkbox" });
  const controls = [h("label.row", "Episodes", episodes), h("label.row", untuned, "Untuned"), h("button.primary", "Run")];
  return form("Run a script", [text, h("div.row", example, h("span.grow"), controls)], () =>
    send("POST", url(["jobs"]), { kind: "run", script: text.value, episodes: +episodes.value, untuned: untuned.checked }),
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
    const improve = () => send("POST", url(["jobs"]), { kind: "improve", goal: plan.goal, world: plan.world });
    fill(
      steps,
      rows.length ? table(["Step", "Uses", "By"], rows) : "It is held already.",
      plan.note && h("p.soft", plan.note),
      plan.steps.some((step) => step.version !== null) && h("div", button("Improve its weakest skill", improve)),
    );
  });
}
