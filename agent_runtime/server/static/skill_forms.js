// The dialogs of the Skills tab.

import { send, upload } from "./api.js";
import { ask, field, h, plural, select } from "./dom.js";

const number = (name, placeholder) => h("input", { name, placeholder, type: "number", min: 0 });

export function askTuning({ task, submit }) {
  const sources = [
    Object.keys(task.reward).length > 0 && ["reward", "The task's reward"],
    Object.keys(task.reward).length > 0 && ["stored", "The reward, on kept episodes alone"],
    ["labels", plural(task.labels, "label")],
    ["demos", plural(task.demonstrations, "demonstration")],
  ];
  const fields = [
    field("Learn from", select("source", sources.filter(Boolean))),
    sources[0] && field("Who judges the trial", select("judge", [["reward", "The reward"], ["person", "I do, blind"]])),
    field("Optimizer", h("input", { name: "optimizer", placeholder: "the configured one" })),
    field("Part to train", h("input", { name: "train", placeholder: "latent, lora, bitfit, vera, full or policy" })),
    field("Rounds", number("rounds", "the optimizer chooses")),
    field("Episodes a round", number("episodes", "the optimizer chooses")),
  ];
  ask("Tune the active skill", fields, "Start", (options) => submit("tune", options));
}

export function askEvaluation({ task, active, submit }) {
  const splits = [["id", "In distribution"], task.shifted && ["ood", "Shifted"]].filter(Boolean);
  const fields = [
    field("Version", number("version", `${active}, the active one`)),
    field("Conditions", select("split", splits)),
    field("Episodes", number("episodes", "as configured")),
  ];
  ask("Evaluate", fields, "Start", (options) => submit("eval", options));
}

export function askRegistration({ url }, done) {
  const fields = [
    field("Prompt", h("input", { name: "prompt" })),
    field("Or a file", h("input", { name: "file", type: "file" }), "An exported skill, a .npy latent or a video."),
    h("p.soft", "It becomes the active skill, with no trial."),
  ];
  ask("Register a skill", fields, "Register", async ({ prompt, file }) => {
    if (prompt && file) throw new Error("Give a prompt or a file, not both.");
    await (file ? upload(url(["skills", "file"]), { file }) : send("POST", url(["skills"]), { prompt }));
    await done();
  });
}

export function askImproving({ url, backbone }, done) {
  const fields = [
    h("p.soft", "The host tunes this task whenever it has nothing else to do."),
    field("Budget, in episodes", number("budget", "50000")),
    field("Lost trials in a row that end it", number("patience", "2")),
  ];
  ask("Keep improving", fields, "Start", async (terms) => {
    await send("PUT", url(["improving"]), { ...terms, backbone });
    await done();
  });
}
