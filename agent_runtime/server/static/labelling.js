// Labelling the active skill's episodes, in pairs or one by one, and segments of any that are kept.

import { get, send, upload, url } from "./api.js";
import { ask, button, field, fill, filePicker, h, notify, plural, select } from "./dom.js";
import { SIDES, judge } from "./judging.js";

const NEW_EPISODES = 60;
const MARKS = [
  { value: "bad", text: "Bad", key: "B", codes: ["KeyB", "ArrowLeft"] },
  { value: "good", text: "Good", key: "G", codes: ["KeyG", "ArrowRight"] },
];
const VERDICTS = { left: "better", right: "worse", tie: "tie", good: "good", bad: "bad" };
const MODES = { pairs: "Compare two", suggested: "Suggested pairs", marks: "Mark one", segments: "Compare segments" };
const MORE = { segments: "Draw more segments", suggested: "Suggest more pairs" };
let mode = "pairs";

export async function labellingTab(body, context) {
  let round = new AbortController();
  let [isWaiting, hasItems] = [false, false];

  async function load() {
    round.abort();
    round = new AbortController();
    const signal = AbortSignal.any([round.signal, context.signal]);
    const items = await (({ segments: segmentItems, suggested: suggestedItems })[mode] ?? episodeItems)(context);
    const note = mode === "suggested" ? h("p", fitOf(await get(context.url(["labels", "check"])))) : [];
    const card = h("section.card");
    [isWaiting, hasItems] = [false, items.length > 0];
    fill(body, toolbar(context, load), note, card);
    await judge(card, { items, answers: mode === "marks" ? MARKS : SIDES, save, finished, signal });
  }

  async function save({ subject }, value) {
    const label = await send("POST", url(["labels"]), { ...subject, label: VERDICTS[value] });
    context.reload();
    return () => send("DELETE", url(["labels", label.id])).then(context.reload);
  }

  function finished() {
    isWaiting = true;
    if (mode in MORE && hasItems) return h("div.stack.empty", button(MORE[mode], load, { primary: true }));
    const collect = () => context.submit("collect", { episodes: NEW_EPISODES, per_start: 2 });
    return h(
      "div.stack.empty",
      h("h2", "No new episodes to label"),
      h("p", `Let version ${context.active} play some. They come in pairs that share a start.`),
      button(`Play ${NEW_EPISODES} episodes`, collect, { primary: true }),
    );
  }

  context.jobEnded = (job) => isWaiting && job.kind === "collect" && load();
  await load();
}

async function episodeItems(context) {
  const episodes = await get(context.url(["episodes"], { labelled: false, version: context.active, limit: 400 }));
  return (mode === "pairs" ? paired(episodes) : episodes.map((episode) => [episode])).map((group) => ({
    subject: { episode: group[0].id, other: group[1]?.id },
    videos: group.map(({ id }) => url(["episodes", id, "export"])),
  }));
}

async function suggestedItems(context) {
  return (await get(context.url(["labels", "suggestions"]))).map((subject) => ({
    subject,
    videos: [subject.episode, subject.other].map((id) => url(["episodes", id, "export"])),
  }));
}

function fitOf({ labels, held_out_accuracy: accuracy, interval }) {
  if (accuracy === null) return "These pairs differ most. Later ones are chosen by what your labels leave unclear.";
  const percent = (share) => `${Math.round(100 * share)}%`;
  const verdict = interval[0] > 0.5 ? "That is better than chance." : "That may be chance, so label more.";
  return `A model of your ${plural(labels, "label")} predicts ${percent(accuracy)} of those that it has not seen. ${verdict}`;
}

async function segmentItems(context) {
  return (await get(context.url(["segments"]))).map((subject) => {
    const video = (id, start) => url(["episodes", id, "export"], { start, steps: subject.segment_steps });
    return { subject, videos: [video(subject.episode, subject.segment_start), video(subject.other, subject.other_start)] };
  });
}

/** Offline optimizers are made for segments, so the user names one. */
async function tuneFromLabels(context) {
  const options = { source: "labels", judge: "person" };
  if (mode !== "segments") return context.submit("tune", options);
  const offline = (await get(url(["plugins"]))).filter((plugin) => plugin.offline).map(({ name }) => [name, name]);
  const fields = [
    field("Optimizer", select("optimizer", offline)),
    field("Part to train", h("input", { name: "train", placeholder: "latent or policy" })),
  ];
  ask("Tune from labels", fields, "Start", (chosen) => context.submit("tune", { source: "labels", ...chosen }));
}

function toolbar(context, load) {
  const choice = ([value, text]) => {
    const choose = () => ((mode = value), load());
    return Object.assign(button(text, choose), { ariaPressed: mode === value });
  };
  const importFile = async ([file]) => {
    notify(`Imported ${plural((await upload(context.url(["labels", "file"]), { file })).labels, "label")}.`);
    await context.reload();
    await load();
  };
  return h(
    "div.row",
    Object.entries(MODES).map(choice),
    h("span.grow"),
    filePicker("Import", ".csv,.tsv,.txt,.jsonl", importFile),
    h("a.button", { href: context.url(["labels", "export"]) }, "Export"),
    button("Tune from labels", () => tuneFromLabels(context), { primary: true }),
  );
}

/** Episodes from one start first, since those differ by the policy's doing alone. */
function paired(episodes) {
  const twos = (list) => list.flatMap((first, n) => (n % 2 === 0 && list[n + 1] ? [[first, list[n + 1]]] : []));
  const starts = [...Map.groupBy(episodes, ({ seed }) => seed).values()];
  const odd = starts.filter((group) => group.length % 2).map((group) => group.at(-1));
  const ranked = starts.flatMap((group) => twos(group).map((pair, rank) => ({ pair, rank })));
  return [...ranked.sort((a, b) => a.rank - b.rank).map(({ pair }) => pair), ...twos(odd)];
}
