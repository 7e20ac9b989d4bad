// Watching episodes and answering from the keyboard, for labels and blind trials alike.

import { request } from "./api.js";
import { button, fill, h, notify, onKeys } from "./dom.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];
const USUAL_SPEED = 2;
const SHORTEST_SECONDS = 2;
const FETCHED_AHEAD = 3;
let chosenSpeed = null;

/** Until the user chooses, a clip that would be over at a glance is slowed. */
function speedFor(videos) {
  const seconds = Math.max(...videos.map((video) => video.duration || Infinity));
  return chosenSpeed ?? SPEEDS.findLast((speed) => speed <= USUAL_SPEED && seconds / speed >= SHORTEST_SECONDS) ?? SPEEDS[0];
}

export const SIDES = [
  { value: "left", text: "Left is better", key: "←", codes: ["ArrowLeft"] },
  { value: "tie", text: "Same", key: "↓", codes: ["ArrowDown"] },
  { value: "right", text: "Right is better", key: "→", codes: ["ArrowRight"] },
];

/**
 * `items` have `videos`, and are asked about in turn. `save(item, value)` stores an answer, and gives
 * the function that takes it back. `finished()` gives what to show when none is left. `answered` is what
 * Undo takes back, and may hold answers from an earlier call.
 */
export function judge(card, { items, answers, save, finished, signal, answered = [] }) {
  const [queue, clips] = [[...items], new Map()];
  const [screens, speedText] = [h("div.screens"), h("span")];
  let [busy, isWatchable] = [null, false];

  const clip = (address) => {
    if (!clips.has(address)) clips.set(address, request(address).then((got) => got.blob()).then(URL.createObjectURL));
    return clips.get(address);
  };
  const forget = (keep) => {
    for (const [address, made] of clips) {
      if (!keep.includes(address)) clips.delete(address) && made.then(URL.revokeObjectURL, () => {});
    }
  };
  const videos = () => [...screens.querySelectorAll("video")];
  const replay = () => {
    const speed = speedFor(videos());
    speedText.textContent = `Speed ${speed}×`;
    for (const video of videos()) {
      Object.assign(video, { currentTime: 0, playbackRate: speed }).play().catch(() => {});
    }
  };

  /** Keys pressed while an answer is being saved are dropped, or they would answer what was never seen. */
  const step = (change) => () => {
    card.ariaBusy = true;
    return (busy ??= (async () => change())().then(show).finally(() => ([busy, card.ariaBusy] = [null, false])));
  };
  const answer = (value) =>
    step(async () => {
      if (!queue.length || (value !== null && !isWatchable)) return;
      const takeBack = value === null ? () => {} : await save(queue[0], value);
      answered.push({ item: queue.shift(), takeBack, isSkipped: value === null });
    });
  const takeBackLast = step(async () => {
    if (!answered.length) return;
    await answered.at(-1).takeBack();
    const { item } = answered.pop();
    if (items.includes(item)) queue.unshift(item);
    notify("Undone.");
  });
  /** It waits for an answer that is being saved, which is the one to take back. */
  const undo = async () => {
    while (busy) await busy.catch(() => {});
    await takeBackLast();
  };
  const skipped = () => answered.filter(({ item, isSkipped }) => isSkipped && items.includes(item));
  const again = step(() => {});
  const showSkipped = step(() => {
    for (const one of skipped()) queue.push(...answered.splice(answered.indexOf(one), 1).map(({ item }) => item));
  });
  const changeSpeed = step(() => (chosenSpeed = SPEEDS[(SPEEDS.indexOf(speedFor(videos())) + 1) % SPEEDS.length]));

  async function show() {
    if (signal.aborted) return;
    const undoButton = button("Undo", undo, { key: "U", disabled: !answered.length });
    const soon = queue.slice(0, FETCHED_AHEAD).flatMap((item) => item.videos);
    forget(soon);
    if (!queue.length) {
      const ways = [skipped().length > 0 && button(`Show the ${skipped().length} skipped`, showSkipped), undoButton];
      return fill(card, finished(), answered.length > 0 && h("div.row.centre", ways));
    }
    fill(screens, h("p.soft.empty", "Drawing the episodes…"));
    if (!card.contains(screens)) fill(card, screens);
    const loaded = await Promise.allSettled(queue[0].videos.map(clip));
    if (signal.aborted) return;
    isWatchable = loaded.every(({ value }) => value);
    if (!isWatchable) clips.clear();
    fill(screens, loaded.map(({ value, reason }) => (value ? player(value) : h("p.problem", reason.message))));
    fill(
      card,
      screens,
      h("div.row.centre.answers", answers.map(({ value, text, key }) => button(text, answer(value), { key, primary: value !== "tie", disabled: !isWatchable }))),
      h(
        "div.row.centre",
        button("Skip", answer(null), { key: "S" }),
        undoButton,
        button("Replay", again, { key: "R" }),
        button(speedText, changeSpeed, { key: "F" }),
        h("span.soft", `${queue.length} left`),
      ),
    );
    replay();
    soon.forEach((address) => clip(address).catch(() => clips.delete(address)));
  }

  function player(src) {
    const restartTogether = () => [...screens.children].every((video) => video.ended) && replay();
    return h("video.screen", { src, muted: true, playsInline: true, onloadedmetadata: replay, onended: restartTogether });
  }

  const keys = answers.flatMap(({ value, codes }) => codes.map((code) => [code, answer(value)]));
  onKeys({ ...Object.fromEntries(keys), KeyS: answer(null), KeyU: undo, KeyR: again, KeyF: changeSpeed }, signal);
  signal.addEventListener("abort", () => forget([]));
  return again();
}
