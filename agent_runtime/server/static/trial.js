// Judging a candidate against the active skill, without knowing which is which.

import { send, url } from "./api.js";
import { button, chip, confirm, empty, fill, h, row, table } from "./dom.js";
import { SIDES, judge } from "./judging.js";

const OUTCOMES = { won: "promoted", lost: "not promoted", superseded: "closed" };

export async function trialTab(body, context) {
  const rules = h("p.soft.grow");
  let round = new AbortController();
  let ended;

  async function load() {
    round.abort();
    round = new AbortController();
    const trial = context.trials.findLast(({ state }) => state === "open");
    const past = pastTrials(context.trials);
    if (ended || !trial) {
      const next = trial && button("Next trial", () => ((ended = null), load()));
      return fill(body, outcome(ended ?? context.trials.at(-1), context.active, next), past);
    }
    const dismiss = () => send("DELETE", url(["trials", trial.id])).then(context.reload);
    if (trial.rival !== context.active) {
      const why = `It is against version ${trial.rival}, but version ${context.active} is active now, so no outcome could promote it.`;
      return fill(body, empty(`The trial of version ${trial.candidate} is out of date`, why, button("Dismiss", dismiss)), past);
    }
    const address = (position, ...side) => url(["trials", trial.id, "pairs", position, ...side]);
    const items = trial.choices.flatMap((choice, position) =>
      choice ? [] : [{ address: address(position), videos: [address(position, "left"), address(position, "right")] }],
    );
    const askDismissal = () => confirm("Dismiss this trial?", `Version ${trial.candidate} stays in the bank, inactive.`, "Dismiss", dismiss);
    const card = h("section.card");
    showRules(trial);
    fill(body, h("div.row", rules, button("Dismiss", askDismissal)), card, past);
    const signal = AbortSignal.any([round.signal, context.signal]);
    await judge(card, { items, answers: SIDES, save, finished, signal });
  }

  function showRules({ candidate, rival, wins_needed: needed, choices }) {
    rules.textContent = `One side is version ${candidate} and the other version ${rival}, in random order.
      Version ${candidate} becomes active if you prefer it in ${needed} of the ${choices.length} pairs, since fewer could be chance.
      Ties lower that number.`;
  }

  async function choose(address, choice) {
    const judged = await send("PUT", address, { choice });
    if (judged.state === "open") return showRules(judged);
    ended = judged;
    await context.reload();
    await load();
  }

  async function save({ address }, choice) {
    await choose(address, choice);
    return () => choose(address, null);
  }

  const finished = () => h("div.stack.empty", h("h2", "The skipped pairs decide it"));
  context.standingChanged = load;
  await load();
}

function outcome(last, active, ...actions) {
  if (!last) return empty("No trial is waiting", "When you tune from labels, you judge the result here, blind.");
  const isActive = last.candidate === active;
  const titles = {
    won: `Version ${last.candidate} won${isActive ? "" : `, and version ${active} has since replaced it`}`,
    other: isActive ? `Version ${last.candidate} was promoted by hand` : `Version ${last.candidate} was not promoted`,
  };
  return empty(titles[last.state] ?? titles.other, last.reason, actions);
}

function pastTrials(trials) {
  const rows = trials.filter(({ reason }) => reason).toReversed().map((one) => row([one.id, chip(OUTCOMES[one.state], one.state), one.reason]));
  return rows.length > 0 && h("section.card", table(["Trial", "Its outcome", ""], rows));
}
