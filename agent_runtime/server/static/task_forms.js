// The dialogs that write, edit, upload and remove a task.

import { getText, send, upload, url } from "./api.js";
import { ask, confirm, field, fill, h, notify, options, plural, select } from "./dom.js";
import { taskLink } from "./links.js";

const asFile = (text) => new File([text], "task.yaml");
const yamlInput = (name, properties) => h("textarea", { name, spellcheck: false, ...properties });

/** `revision` is the one that the user saw, or 0 for a new task. The host refuses if that is out of date. */
const store = (files, revision) => upload(url(["tasks", "file"], { if_revision: revision }), files);

function open(task) {
  location.hash = taskLink(task.task);
}

export function askNewTask(allWorlds) {
  const worlds = allWorlds.toSorted((a, b) => b.default - a.default);
  const world = select("world", worlds.map(({ name }) => [name, name]));
  const backbone = select("backbone", []);
  const events = h("span");
  world.onchange = () => {
    const chosen = worlds[world.selectedIndex];
    fill(backbone, options([["", "The configured one"], ...chosen.backbones.map((name) => [name, name])]));
    events.textContent = `Leave it empty to teach by labels. The world's own is called reward. Events: ${chosen.events.slice(0, 30).join(", ")}.`;
  };
  world.onchange();
  const fields = [
    field("Name", h("input", { name: "name", required: true, placeholder: "stay_by_water" })),
    field("Prompt", h("input", { name: "prompt", placeholder: "none, for a policy that takes no text" })),
    h("div.columns.pair", field("World", world), field("Backbone", backbone)),
    field("Reward", h("input", { name: "reward", placeholder: "collect_coal: 1, damage: -0.1" }), events),
    h(
      "div.columns.pair",
      field("Score", select("metric", [["mean", "Mean reward"], ["success", "Success rate"]])),
      field("Steps an episode", h("input", { name: "horizon", type: "number", min: 1, value: 100 })),
    ),
    field("Set-up", yamlInput("setup", { rows: 2, placeholder: "id: CartPole-v1" }), "As YAML, in the world's own keys."),
  ];
  ask("Add a task", fields, "Add", async ({ reward = "", setup = "", ...keys }) => {
    const weights = reward.split(",").filter((term) => term.trim()).map((term) => term.split(/[:=]/));
    const lines = [
      `setup: ${setup.trim() ? `\n${setup.replace(/^/gm, "  ")}` : "{}"}`,
      `reward: ${JSON.stringify(Object.fromEntries(weights.map(([event, weight = 1]) => [event.trim(), +weight])))}`,
      ...Object.entries(keys).map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
    ];
    try {
      open(await store({ file: asFile(lines.join("\n")) }, 0));
    } catch (error) {
      throw new Error(error.message.replace(/^task\.yaml(, line \d+)?[:,] ?/gm, "")); // The user wrote no file.
    }
  });
}

export async function askEdit(task, done) {
  const original = await getText(url(["tasks", task.task, "text"]));
  const text = yamlInput("text", { rows: 16, required: true, value: original });
  const hint = "Its skills are kept. Scores from before the change are marked with their revision.";
  const dialog = ask(`Edit ${task.task}`, field("Definition", text, hint), "Save", async () => {
    const isRenamed = !text.value.split("\n").includes(original.split("\n")[0]);
    const stored = await store({ file: asFile(text.value) }, isRenamed ? 0 : task.revision);
    notify(`${stored.task} is at revision ${stored.revision}.`);
    await (stored.task === task.task ? done() : open(stored));
  });
  dialog.classList.add("roomy");
}

export function askUpload() {
  const fields = [
    field("Task file", h("input", { name: "file", type: "file", accept: ".yaml,.yml", required: true })),
    field("Prompt file", h("input", { name: "prompt", type: "file" }), "Only for a video or latent prompt."),
  ];
  ask("Upload a task", fields, "Upload", async (files) => {
    try {
      open(await store(files, 0));
    } catch (error) {
      if (error.status !== 409) throw error;
      const effect = "Its skills are kept. If the prompt has changed and was never tuned, the new one becomes active.";
      confirm("Revise the task?", [error.message, effect], "Revise", async () => {
        const stored = await store(files);
        notify(`${stored.task} was revised, and is at revision ${stored.revision}.`);
        open(stored);
      });
    }
  });
}

export async function askRemoval({ task }) {
  const goes = await send("DELETE", url(["tasks", task], { dry_run: true }));
  const held = [plural(goes.skills, "skill"), plural(goes.labels, "label"), plural(goes.demonstrations, "demonstration")];
  const lines = [
    `It has ${held.join(", ")}. You can restore it from the front page, until the bank is pruned.`,
    goes.provides.length > 0 && `Plans will have to get these without it: ${goes.provides.join(", ")}.`,
    goes.plans.length > 0 && `These improved plans play a skill of its: ${goes.plans.join(", ")}.`,
    goes.jobs.length > 0 && `This cancels ${plural(goes.jobs.length, "job")}.`,
  ];
  confirm(`Remove ${task}?`, lines.filter(Boolean), "Remove", async () => {
    await send("DELETE", url(["tasks", task]));
    location.hash = "#/";
  });
}
