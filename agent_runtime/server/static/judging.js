// Watching episodes and answering from the keyboard, for labels and blind trials alike.

import { request } from "./api.js";
import { button, fill, h, notify, onKeys } from "./dom.js";

const SPEEDS = [1, 2, 4];
const FETCHED_AHEAD = 3;
let speed = 2;

export const SIDES = [
  { value: "left", text: "Left is better", key: "←", codes: ["ArrowLeft"] },
  { value: "tie", text: "Same", key: "↓", codes: ["ArrowDown"] },
  { value: "right", text: "Right is better", key: "→", codes: ["ArrowRight"] },
];

/**
 * `items` have `videos`, and are asked about in turn. `save(item, value)` stores an answer, and gives
 * the function that takes it back. `finished()` gives what to show when none is left.
 */
export function judge(card, { items, answers, save, finished, signal }) {
  const [queue, done, clips] = [[...items], [], new Map()];
  const screens = h("div.screens");
  let [isBusy, isWatchable] = [false, false];

  const clip = (address) => {
    if (!clips.has(address)) clips.set(address, request(address).then((got) => got.blob()).then(URL.createObjectURL));
    return clips.get(address);
  };
  const forget = (keep) => {
    for (const [address, made] of clips) {
      if (!keep.includes(address)) clips.delete(address) && made.then(URL.revokeObjectURL, () => {});
    }
  };
  const replay = () => {
    for (const video of screens.querySelectorAll("video")) {
      Object.assign(video, { currentTime: 0, playbackRate: speed }).play().catch(() => {});
    }
  };

  /** Keys pressed while an answer is being saved are dropped, or they would answer what was never seen. */
  const step = (change) => async () => {
    if (isBusy) return;
    card.ariaBusy = isBusy = true;
    try {
      await change();
      await show();
    } finally {
      card.ariaBusy = isBusy = false;
    }
  };
  const answer = (value) =>
    step(async () => {
      if (!queue.length || (value !== null && !isWatchable)) return;
      const takeBack = value === null ? () => {} : await save(queue[0], value);
      done.push({ item: queue.shift(), takeBack, isSkipped: value === null });
    });
  const undo = step(async () => {
    if (!done.length) return;
    await done.at(-1).takeBack();
    queue.unshift(done.pop().item);
    notify("Undone.");
  });
  const again = step(() => {});
  const showSkipped = step(() => queue.push(...done.splice(0).filter((one) => one.isSkipped).map((one) => one.item)));
  const changeSpeed = step(() => (speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length]));

  async function show() {
    if (signal.aborted) return;
    const undoButton = button("Undo", undo, { key: "U", disabled: !done.length });
    const soon = queue.slice(0, FETCHED_AHEAD).flatMap((item) => item.videos);
    forget(soon);
    if (!queue.length) {
      const skipped = done.filter((one) => one.isSkipped).length;
      const ways = [skipped > 0 && button(`Show the ${skipped} skipped`, showSkipped), undoButton];
      return fill(card, finished(), done.length > 0 && h("div.row.centre", ways));
    }
    const loaded = await Promise.allSettled(queue[0].videos.map(clip));
    isWatchable = loaded.every(({ value }) => value);
    if (!isWatchable) clips.clear();
    fill(screens, loaded.map(({ value, reason }) => (value ? player(value) : h("p.problem", reason.message))));
    fill(
      card,
      screens,
      h("div.row.centre", answers.map(({ value, text, key }) => button(text, answer(value), { key, primary: value !== "tie", disabled: !isWatchable }))),
      h(
        "div.row.centre",
        button("Skip", answer(null), { key: "S" }),
        undoButton,
        button("Replay", again, { key: "R" }),
        button(`Speed ${speed}×`, changeSpeed, { key: "F" }),
        h("span.soft", `${queue.length} left`),
      ),
    );
    replay();
    soon.forEach((address) => clip(address).catch(() => clips.delete(address)));
  }

  function player(src) {
    const restartTogether = () => [...screens.children].every((video) => video.ended) && replay();
    return h("video.screen", { src, muted: true, playsInline: true, onended: restartTogether });
  }

  const keys = answers.flatMap(({ value, codes }) => codes.map((code) => [code, answer(value)]));
  onKeys({ ...Object.fromEntries(keys), KeyS: answer(null), KeyU: undo, KeyR: again, KeyF: changeSpeed }, signal);
  signal.addEventListener("abort", () => forget([]));
  return again();
}
