// One `improve` job: the plan's score, turn by turn.

import { get, url, watch } from "./api.js";
import { card, chip, figure, fill, h, plural, refresh, row, score, table } from "./dom.js";
import { jobLines } from "./jobs.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN] = [720, 260, 64, 40, 20];

export function climbView(root, signal, id) {
  const [heading, jobs, body] = [h("h1"), jobLines(), h("div.stack")];
  fill(root, heading, jobs.element, body);
  return watch(() => get(url(["jobs", id])), signal, (job) => {
    const turns = job.result?.turns ?? job.progress?.turns ?? [];
    const metric = job.request.goal.judged_by ? "mean" : "success";
    heading.textContent = `Improving ${job.task.slice(job.task.indexOf(":") + 1)}`;
    jobs.show([job]);
    refresh(body, turns.length ? turnsCard(turns, metric) : h("p.soft", "The first turn has not ended yet."), job.result && reportCard(job.result));
  });
}

function turnsCard(turns, metric) {
  const rows = turns.map((turn) =>
    row([
      turn.number,
      turn.change,
      turn.episodes.toLocaleString(),
      score(turn.before, metric),
      score(turn.after, metric),
      Object.assign(turn.kept ? chip("kept", "won") : chip("not kept", ""), { title: turn.reason }),
    ]),
  );
  const headings = ["Turn", "Change", "Episodes", "Without it [95%]", "With it [95%]", ""];
  const note = h("p.soft", "Each turn is tried on worlds of its own. A change that won is flattered by the luck that helped it to.");
  return card("The climb", chart(turns, metric), note, table(headings, rows));
}

function reportCard({ before, before_interval, after, after_interval, metric, episodes_used }) {
  const [first, last] = [{ mean: before, interval: before_interval }, { mean: after, interval: after_interval }];
  return card("On unseen worlds", h("p", "The plan went from ", score(first, metric), " to ", score(last, metric), `, in ${plural(episodes_used, "episode")}.`));
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/** The score of the plan that was in force after each turn, against the episodes spent. */
function chart(turns, metric) {
  const points = [];
  let spent = 0;
  for (const turn of turns) {
    if (turn.before && !points.length) points.push({ spent: 0, ...turn.before });
    spent += turn.episodes;
    if (turn.before) points.push({ ...(turn.kept ? turn.after : points.at(-1)), spent });
  }
  if (!points.length) return null;
  const ends = points.flatMap(({ mean, interval }) => interval ?? [mean]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const x = (episodes) => LEFT + (episodes / spent) * (WIDTH - LEFT - MARGIN);
  const y = (value) => HEIGHT - BOTTOM - ((value - low) / (high - low || 1)) * (HEIGHT - BOTTOM - MARGIN);
  const levels = [low, (low + high) / 2, high].map((level) => [
    svg("line", { class: "grid", x1: LEFT, x2: WIDTH - MARGIN, y1: y(level), y2: y(level) }),
    svg("text", { x: LEFT - 10, y: y(level) + 4, "text-anchor": "end" }, figure(level, metric)),
  ]);
  const marks = points.map(({ spent: at, mean, interval }) => [
    interval && svg("line", { x1: x(at), x2: x(at), y1: y(interval[0]), y2: y(interval[1]) }),
    svg("circle", { cx: x(at), cy: y(mean), r: 4 }),
  ]);
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The plan's score after each turn" },
    levels,
    svg("polyline", { points: points.map((point) => `${x(point.spent)},${y(point.mean)}`).join(" ") }),
    marks,
    svg("text", { x: LEFT, y: HEIGHT - 14, "text-anchor": "middle" }, "0"),
    svg("text", { x: WIDTH - MARGIN, y: HEIGHT - 14, "text-anchor": "end" }, plural(spent, "episode")),
  );
}
