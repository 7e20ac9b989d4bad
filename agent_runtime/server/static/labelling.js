// Labelling the active skill's episodes, in pairs or one by one, and segments of any that are kept.

import { all, get, send, upload, url } from "./api.js";
import { button, chip, fill, filePicker, folded, h, notify, plural, row, table } from "./dom.js";
import { SIDES, judge } from "./judging.js";
import { askTuning } from "./skill_forms.js";

const NEW_EPISODES = 60;
const LABELS_BETWEEN_CHECKS = 5;
const ENOUGH_LABELS = 30;
const MARKS = [
  { value: "bad", text: "Bad", key: "B", codes: ["KeyB", "ArrowLeft"] },
  { value: "good", text: "Good", key: "G", codes: ["KeyG", "ArrowRight"] },
];
const VERDICTS = { left: "better", right: "worse", tie: "tie", good: "good", bad: "bad" };
const MODES = {
  suggested: { title: "Suggested pairs", items: suggestedItems, more: "Suggest more pairs" },
  pairs: { title: "Pairs from one start", items: sameStartItems },
  marks: { title: "Mark one", items: markItems },
  segments: { title: "Compare segments", items: segmentItems, more: "Draw more segments" },
};
let mode = "suggested";

export async function labellingTab(body, context) {
  const [toolbar, fit, card, listed] = [h("div.row"), h("p.row", { role: "status" }), h("section.card"), h("div")];
  const list = Object.assign(folded("Your labels", listed), { ontoggle: listLabels });
  const answered = []; // It outlasts a change of mode, so that Undo does too.
  let round = new AbortController();
  let [isWaiting, hasItems, checkedAt] = [false, false, null];

  /** The card that is shown keeps its keys until the next one has its items. */
  async function load() {
    const asked = mode;
    for (const choice of toolbar.querySelectorAll("[aria-pressed]")) choice.ariaPressed = choice.mode === mode;
    const items = await MODES[asked].items(context);
    if (asked !== mode) return;
    round.abort();
    round = new AbortController();
    const signal = AbortSignal.any([round.signal, context.signal]);
    [isWaiting, hasItems] = [false, items.length > 0];
    await judge(card, { items, answers: mode === "marks" ? MARKS : SIDES, save, finished, signal, answered });
  }

  async function save({ subject }, value) {
    const label = await send("POST", url(["labels"]), { ...subject, label: VERDICTS[value] });
    labelsChanged();
    return () => remove(label.id);
  }

  async function remove(id) {
    await send("DELETE", url(["labels", id])).catch((error) => error.status === 404 || Promise.reject(error));
    labelsChanged();
  }

  async function labelsChanged() {
    await Promise.all([context.reload(), listLabels()]);
    const { labels } = context.task;
    if (checkedAt !== null && labels > 0 && Math.abs(labels - checkedAt) < LABELS_BETWEEN_CHECKS) return;
    checkedAt = labels;
    fill(fit, fitOf(await get(context.url(["labels", "check"]))));
  }

  async function listLabels() {
    if (!list.open) return;
    const rows = (await all(context.url(["labels"]))).toReversed().map((label) => labelRow(label, () => remove(label.id)));
    fill(listed, rows.length ? table(["Episode", "Is", "Compared with", ""], rows) : h("p.soft", "None yet."));
  }

  function finished() {
    isWaiting = true;
    if (MODES[mode].more && hasItems) return h("div.stack.empty", button(MODES[mode].more, load, { primary: true }));
    const collect = () => context.submit("collect", { episodes: NEW_EPISODES, per_start: 2 });
    return h(
      "div.stack.empty",
      h("h2", "No new episodes to label"),
      h("p", `Let version ${context.active} play some. They come in pairs that share a start.`),
      button(`Play ${NEW_EPISODES} episodes`, collect, { primary: true }),
    );
  }

  async function importFile([file]) {
    notify(`Imported ${plural((await upload(context.url(["labels", "file"]), { file })).labels, "label")}.`);
    await Promise.all([labelsChanged(), load()]);
  }

  // With no simulator, only an offline optimizer can learn, and the user names one.
  const tune = () => (context.unavailable ? askTuning(context, "labels") : context.submit("tune", { source: "labels", judge: "person" }));
  const choices = Object.entries(MODES).map(([name, { title }]) =>
    Object.assign(button(title, () => ((mode = name), load())), { mode: name, ariaPressed: false }),
  );
  fill(
    toolbar,
    choices,
    h("span.grow"),
    filePicker("Import", ".csv,.tsv,.txt,.jsonl", importFile),
    h("a.button", { href: context.url(["labels", "export"]) }, "Export"),
    button("Tune from labels", tune, { primary: true }),
  );
  context.jobEnded = (job) => isWaiting && job.kind === "collect" && load();
  fill(card, h("p.soft.empty", "Choosing episodes…"));
  fill(body, toolbar, card, fit, list);
  await Promise.all([load(), labelsChanged()]);
}

function fitOf({ labels, held_out_accuracy: accuracy, interval }) {
  if (accuracy === null) return h("span.soft", `Tuning uses labels of every kind together. Aim for ${ENOUGH_LABELS} or more.`);
  const isEnough = interval[0] > 0.5 && labels >= ENOUGH_LABELS;
  const doubt = interval[0] > 0.5 ? "" : ", which may be chance";
  return [
    isEnough ? chip("enough to tune", "won") : chip("label more", "open"),
    `A model of your ${plural(labels, "label")} predicts ${Math.round(100 * accuracy)}% of those that it has not seen${doubt}.`,
  ];
}

function labelRow({ episode, other, label, segment_start, other_start, segment_steps: steps }, remove) {
  const link = (id, start) => {
    const text = `Episode ${id}${steps ? `, steps ${start} to ${start + steps}` : ""}`;
    return id !== null && h("a", { href: videoOf(id, { start, steps }), target: "_blank" }, text);
  };
  return row([link(episode, segment_start), label, link(other, other_start), button("Remove", remove)]);
}

const videoOf = (episode, query) => url(["episodes", episode, "export"], query);
const itemOf = (episode, other) => ({ subject: { episode, other }, videos: [episode, other].filter(Boolean).map((id) => videoOf(id)) });

/** A label on a segment says little of its whole episode, so that is still offered. */
async function unlabelled(context) {
  const [episodes, labels] = await Promise.all([
    get(context.url(["episodes"], { version: context.active, limit: 1000 })),
    all(context.url(["labels"])),
  ]);
  const labelled = new Set(labels.filter((label) => !label.segment_steps).flatMap(({ episode, other }) => [episode, other]));
  return episodes.filter(({ id }) => !labelled.has(id));
}

async function markItems(context) {
  return (await unlabelled(context)).map(({ id }) => itemOf(id));
}

/** Two episodes from one start differ by the policy's doing alone. Where starts cannot repeat, any two do. */
async function sameStartItems(context) {
  const episodes = await unlabelled(context);
  const { repeatable } = context.worlds.find(({ name }) => name === context.task.world);
  const starts = [...Map.groupBy(episodes, ({ seed }) => repeatable && seed).values()];
  const ranked = starts.flatMap((group) =>
    group.flatMap((first, n) => (n % 2 === 0 && group[n + 1] ? [{ item: itemOf(first.id, group[n + 1].id), n }] : [])),
  );
  return ranked.sort((a, b) => a.n - b.n).map(({ item }) => item);
}

async function suggestedItems(context) {
  return (await get(context.url(["labels", "suggestions"]))).map(({ episode, other }) => itemOf(episode, other));
}

async function segmentItems(context) {
  return (await get(context.url(["segments"]))).map((subject) => {
    const video = (id, start) => videoOf(id, { start, steps: subject.segment_steps });
    return { subject, videos: [video(subject.episode, subject.segment_start), video(subject.other, subject.other_start)] };
  });
}
