// The dialogs of the Skills tab.

import { get, send, upload, url } from "./api.js";
import { ask, field, fill, h, numberInput, options, plural, select } from "./dom.js";

let listing;

/** The host takes seconds to list them, so it is asked once. */
async function optimizers() {
  listing ??= get(url(["plugins"])).catch(() => ((listing = undefined), []));
  return (await listing).filter(({ kind, error }) => kind === "optimizer" && !error);
}

/** The list of parts follows the optimizer, so that no choice can only fail later. */
function optimizerFields(isOffered) {
  const optimizer = select("optimizer", [["", "The configured one"]]);
  const part = select("train", [["", "The optimizer's own"]]);
  const summary = h("span", "The others are being listed.");
  optimizers().then((all) => {
    const offered = all.filter(isOffered);
    optimizer.append(...options(offered.map(({ name }) => [name, name])));
    optimizer.onchange = () => {
      const chosen = offered.find(({ name }) => name === optimizer.value);
      const schema = chosen?.settings.properties?.train ?? {};
      const parts = [schema, ...(schema.anyOf ?? [])].flatMap((one) => one.enum ?? []);
      fill(part, options([["", "The optimizer's own"], ...parts.map((name) => [name, name])]));
      summary.textContent = chosen?.summary ?? "";
    };
    optimizer.onchange();
  });
  return [field("Optimizer", optimizer, summary), field("Part to train", part)];
}

export function askTuning({ task, unavailable, submit }, preferred) {
  const isScored = Object.keys(task.reward).length > 0;
  const sources = [
    isScored && !unavailable && ["reward", "The task's reward"],
    task.labels > 0 && ["labels", plural(task.labels, "label")],
    task.demonstrations > 0 && ["demos", plural(task.demonstrations, "demonstration")],
    isScored && ["stored", "The reward, on kept episodes alone"],
  ].filter(Boolean);
  if (!sources.length) throw new Error("This task has no reward. Label some episodes or give demonstrations first.");
  const source = select("source", sources);
  const judge = select("judge", [["reward", "The reward"], ["person", "I do, blind"]]);
  source.onchange = () => (judge.value = ["labels", "demos"].includes(source.value) ? "person" : "reward");
  source.value = preferred ?? source.value;
  source.onchange();
  const fields = [
    field("Learn from", source),
    isScored && !unavailable && field("Who judges the trial", judge),
    isScored && !unavailable && field("Start from", select("start", [["", "The active skill"], ["auto", "The bank's best skill for this task"]])),
    field("Budget, in episodes", numberInput("budget", "no limit")),
    optimizerFields((optimizer) => optimizer.offline || !unavailable),
    h("div.columns.pair", field("Rounds", numberInput("rounds", "its own")), field("Episodes a round", numberInput("episodes", "its own", 2))),
  ];
  ask("Tune the active skill", fields, "Start", (chosen) => submit("tune", chosen));
}

export function askEvaluation({ task, active, submit }) {
  const splits = [["id", "As set up"], task.shifted && ["ood", "Shifted"]].filter(Boolean);
  const fields = [
    field("Version", numberInput("version", `${active}, the active one`, 0)),
    field("Conditions", select("split", splits)),
    field("Episodes", numberInput("episodes", "as configured")),
  ];
  ask("Evaluate", fields, "Start", (chosen) => submit("eval", { version: active, ...chosen }));
}

export function askRegistration(context) {
  const fields = [
    field("Prompt", h("input", { name: "prompt" })),
    field("Or a file", h("input", { name: "file", type: "file" }), "An exported skill, a .npy latent or a video."),
    h("p.soft", "It becomes the active skill, with no trial."),
  ];
  ask("Register a skill", fields, "Register", async ({ prompt, file }) => {
    if (!prompt === !file) throw new Error("Give either a prompt or a file.");
    await (file ? upload(context.url(["skills", "file"]), { file }) : send("POST", context.url(["skills"]), { prompt }));
    await context.reload();
  });
}

export function askImproving(context) {
  const fields = [
    h("p.soft", "The host tunes this task whenever it has nothing else to do."),
    field("Budget, in episodes", numberInput("budget", "50000")),
    field("Lost trials in a row that end it", numberInput("patience", "2")),
  ];
  ask("Keep improving", fields, "Start", async (terms) => {
    await send("PUT", context.url(["improving"]), { ...terms, backbone: context.backbone });
    await context.reload();
  });
}
