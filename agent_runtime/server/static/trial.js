// Judging a candidate against the active skill, without knowing which is which.

import { send, url } from "./api.js";
import { button, chip, empty, fill, h, row, table } from "./dom.js";
import { SIDES, judge } from "./judging.js";

export async function trialTab(body, context) {
  let round = new AbortController();
  let trial;

  async function load() {
    round.abort();
    round = new AbortController();
    trial = context.trials.findLast(({ state }) => state === "open");
    if (!trial) return fill(body, outcome(context.trials.at(-1)), pastTrials(context.trials));
    const address = (position, ...side) => url(["trials", trial.id, "pairs", position, ...side]);
    const items = trial.choices.flatMap((choice, position) =>
      choice ? [] : [{ address: address(position), videos: [address(position, "left"), address(position, "right")] }],
    );
    const card = h("section.card");
    const rules = `One side is version ${trial.candidate} and the other version ${trial.rival}, in random order.
      The trial ends as soon as its outcome is certain, and a winner becomes active.`;
    fill(body, h("p.soft", rules), card, pastTrials(context.trials));
    const signal = AbortSignal.any([round.signal, context.signal]);
    await judge(card, { items, answers: SIDES, save, finished, signal });
  }

  async function save({ address }, choice) {
    const judged = await send("PUT", address, { choice });
    if (judged.state !== "open") {
      round.abort();
      await context.reload();
      const next = context.trials.some(({ state }) => state === "open") && button("Next trial", load);
      trial = next && judged;
      fill(body, outcome(judged, next), pastTrials(context.trials));
    }
    return () => send("PUT", address, { choice: null });
  }

  const finished = () => h("div.stack.empty", h("h2", "The skipped pairs decide it"));
  context.jobEnded = () => trial || load();
  await load();
}

function outcome(last, ...actions) {
  if (!last) return empty("No trial is waiting", "When you tune from labels, you judge the result here, blind.");
  return empty(last.state === "won" ? `Version ${last.candidate} won` : `Version ${last.candidate} was not promoted`, last.reason, actions);
}

function pastTrials(trials) {
  const rows = trials.filter(({ reason }) => reason).toReversed().map((one) => row([one.id, chip(one.state), one.reason]));
  return rows.length > 0 && h("section.card", table(["Trial", "Outcome", ""], rows));
}
