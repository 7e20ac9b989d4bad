// Labelling the active skill's episodes, in pairs or one by one.

import { get, send, upload, url } from "./api.js";
import { button, fill, filePicker, h, notify, plural } from "./dom.js";
import { SIDES, judge } from "./judging.js";

const NEW_EPISODES = 60;
const MARKS = [
  { value: "bad", text: "Bad", key: "B", codes: ["KeyB", "ArrowLeft"] },
  { value: "good", text: "Good", key: "G", codes: ["KeyG", "ArrowRight"] },
];
const VERDICTS = { left: "better", right: "worse", tie: "tie", good: "good", bad: "bad" };
let inPairs = true;

export async function labellingTab(body, context) {
  let round = new AbortController();
  let isWaiting = false;

  async function load() {
    round.abort();
    round = new AbortController();
    const signal = AbortSignal.any([round.signal, context.signal]);
    const episodes = await get(context.url(["episodes"], { labelled: false, version: context.active, limit: 400 }));
    const groups = inPairs ? paired(episodes) : episodes.map((episode) => [episode]);
    const items = groups.map((group) => ({ group, videos: group.map(({ id }) => url(["episodes", id, "export"])) }));
    const card = h("section.card");
    isWaiting = false;
    fill(body, toolbar(context, load), card);
    await judge(card, { items, answers: inPairs ? SIDES : MARKS, save, finished, signal });
  }

  async function save({ group: [first, second] }, value) {
    const label = await send("POST", url(["labels"]), { episode: first.id, label: VERDICTS[value], other: second?.id });
    context.reload();
    return () => send("DELETE", url(["labels", label.id])).then(context.reload);
  }

  function finished() {
    isWaiting = true;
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

function toolbar(context, load) {
  const mode = (text, value) => {
    const choose = () => ((inPairs = value), load());
    return Object.assign(button(text, choose), { ariaPressed: inPairs === value });
  };
  const importFile = async ([file]) => {
    notify(`Imported ${plural((await upload(context.url(["labels", "file"]), { file })).labels, "label")}.`);
    await context.reload();
    await load();
  };
  return h(
    "div.row",
    mode("Compare two", true),
    mode("Mark one", false),
    h("span.grow"),
    filePicker("Import", ".csv,.tsv,.txt,.jsonl", importFile),
    h("a.button", { href: context.url(["labels", "export"]) }, "Export"),
    button("Tune from labels", () => context.submit("tune", { source: "labels", judge: "person" }), { primary: true }),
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
