// Playing the task from the keyboard, and keeping the episodes as demonstrations.

import { all, get, send, upload, url } from "./api.js";
import { button, chip, confirm, fill, filePicker, h, notify, onKeys, plural, row, table, when, words } from "./dom.js";

const KEY_NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Period: "." };

/** Plays by task. One that has begun waits while other views are shown. */
const unsaved = new Map();

function discard(play) {
  if (unsaved.get(play.task) !== play) return;
  unsaved.delete(play.task);
  fetch(url(["plays", play.id]), { method: "DELETE", keepalive: true }).catch(() => {});
}

/** The host ends a play that no request names for a while, so one that waits here is asked after. */
function keepAlive(play) {
  const ask = () => unsaved.get(play.task) === play && get(url(["plays", play.id])).then(later, failed);
  const later = () => setTimeout(ask, (1000 * play.idle_seconds) / 4);
  const failed = (error) => (error.status === 404 ? lose(play) : later());
  later();
}

function lose(play) {
  if (unsaved.get(play.task) !== play) return;
  unsaved.delete(play.task);
  if (play.scene.step) notify(`The host has ended your play of ${play.task}, which was not saved.`, "failed");
  play.onLost?.();
}

addEventListener("beforeunload", (event) => [...unsaved.values()].some((play) => play.scene.step) && event.preventDefault());
addEventListener("pagehide", () => unsaved.forEach(discard));

export async function playingTab(body, context) {
  const [game, saved] = [h("div.columns"), h("section.card")];
  let round = new AbortController();

  async function listSaved() {
    const found = await all(context.url(["episodes"], { source: "demonstration", backbone: null }));
    const rows = found.map(({ id, steps, created_at }) => {
      // The link gives up the focus, or it would take Space and Enter from the game.
      const onclick = (event) => event.currentTarget.blur();
      const watch = h("a", { href: url(["episodes", id, "export"]), target: "_blank", onclick }, `Episode ${id}`);
      const remove = () => send("DELETE", url(["episodes", id])).then(reload);
      const askRemoval = () => confirm(`Remove episode ${id}?`, "A demonstration cannot be brought back.", "Remove", remove);
      return row([watch, steps, when(created_at), button("Remove", askRemoval)]);
    });
    fill(saved, table(["Demonstration", "Steps", "Saved", ""], rows)).hidden = !rows.length;
  }

  const reload = () => Promise.all([context.reload(), listSaved()]);

  async function restart() {
    round.abort();
    round = new AbortController();
    const signal = AbortSignal.any([round.signal, context.signal]);
    const { task, backbone } = context;
    const play = unsaved.get(task.task) ?? (await send("POST", url(["plays"]), { task: task.task, backbone }));
    if (!unsaved.has(task.task)) keepAlive(play);
    unsaved.set(task.task, play);
    play.onLost = () => signal.aborted || restart();
    const leave = () => play.scene.step || discard(play);
    if (signal.aborted) return leave();
    signal.addEventListener("abort", leave);
    const save = async () => {
      const episode = await send("POST", url(["plays", play.id, "save"]));
      unsaved.delete(task.task);
      notify(`Saved ${plural(episode.steps, "step")} as a demonstration.`);
      await Promise.all([restart(), reload()]);
    };
    fill(game, panels(play, save, () => (discard(play), restart()), signal));
  }

  async function importFiles(files) {
    await upload(context.url(["demonstrations", "file"]), { file: files }).catch((error) => {
      throw new Error(`Nothing was imported. ${error.message}`);
    });
    notify(`Imported ${plural(files.length, "file")}.`);
    await reload();
  }

  const advice = h("p.soft.grow", "The world moves one step for each key or button. Show what you want, then save it.");
  const tune = button("Tune from demonstrations", () => context.submit("tune", { source: "demos", judge: context.unavailable ? undefined : "person" }), { primary: true });
  fill(body, h("div.row", advice, filePicker("Import", ".npz,.safetensors", importFiles, true), tune), game, saved);
  await listSaved();
  await restart().catch((error) => fill(game, h("section.card", error.message)));
}

function panels(play, save, restart, signal) {
  const [screen, status, inventory, events] = [h("img.screen", { alt: "The game" }), h("h2.grow"), h("div.row"), h("div.row")];
  const counts = (totals) => Object.entries(totals).map(([name, count]) => count > 0 && chip(`${words(name)} ${count}`, ""));
  let [moves, isOver, lastPress, pending] = [Promise.resolve(), false, 0, 0];

  function draw(scene) {
    [play.scene, isOver] = [scene, scene.over];
    screen.src = `data:image/png;base64,${scene.picture}`;
    status.textContent = `Step ${scene.step} of ${play.horizon}${isOver ? ": over" : ""}`;
    fill(inventory, h("span.soft", "Holding"), counts(scene.inventory));
    fill(events, h("span.soft", "So far"), counts(scene.events));
  }

  /** Every press counts, in order. A held key repeats at the world's own pace. */
  const press = (control) => (event) => {
    if (event.repeat && (pending || event.timeStamp - lastPress < 1000 / play.frames_per_second)) return;
    [lastPress, pending] = [event.timeStamp, pending + 1];
    moves = moves
      .then(() => isOver || signal.aborted || send("POST", url(["plays", play.id, "move"]), { control }).then(draw))
      .catch((error) => notify(error.message, "failed"))
      .finally(() => pending--);
  };

  const saveInTurn = () => {
    const saving = moves.then(save);
    moves = saving.catch(() => {});
    return saving;
  };
  const saveButton = button("Save", saveInTurn, { primary: true, key: "Enter" });
  const discardButton = button("Discard", restart, { key: "Esc" });
  const keys = play.controls.flatMap(({ name, keys }) => keys.map((code) => [code, press(name)]));
  onKeys(Object.fromEntries(keys), signal, { repeats: true });
  onKeys({ Enter: () => saveButton.click(), Escape: () => discardButton.click() }, signal);
  draw(play.scene);
  const legend = play.controls.map(({ name, keys }) => {
    const caps = keys.map((code) => h("kbd", KEY_NAMES[code] ?? code.replace(/^(Key|Digit)/, "")));
    const onclick = (event) => (event.currentTarget.blur(), press(name)(event));
    return h("button.control", { type: "button", onclick }, words(name), h("span.grow"), caps);
  });
  return [
    h("section.card", h("div.screens", screen)),
    h("section.card", h("div.row", status, discardButton, saveButton), inventory, events, h("div.controls", legend)),
  ];
}
