// One finished run of a script: its rates, and its first episode as a video beside a timeline.

import { get, url } from "./api.js";
import { chip, fill, h, plural, row, score, table, words } from "./dom.js";
import { taskLink } from "./links.js";

export const rate = ({ success_rate: mean, interval }) => score({ mean, interval }, "success");
export const listed = (counts) => Object.entries(counts).map(([name, count]) => `${count} ${words(name)}`).join(", ");

export function doer({ by, skill, version, prompt }) {
  const who = skill ? h("a", { href: taskLink(skill) }, `${skill.split(".")[1]} ${version}`) : prompt && `“${prompt}”`;
  return h("span.doer", chip(by), who);
}

export async function runView(root, signal, id) {
  const run = await get(url(["runs", id]));
  const facts = `${plural(run.episodes, "episode")} of ${run.untuned ? "untuned" : "active"} skills · ${listed(run.endings)}`;
  const steps = run.steps.map((step) => row([step.step, step.what, step.reached, step.skipped, rate(step)]));
  const tries = run.activities.map((one) =>
    row([one.activity, doer(one), one.tries, one.done, Math.round(one.mean_steps), listed(one.failures)]),
  );
  fill(
    root,
    h("div.row", h("div.grow", h("h1", `Run ${run.id}: ${run.script}`), h("p.soft", facts)), chip(`${rate(run)} succeed`, "active")),
    firstEpisode(run),
    h("section.card", h("h2", "The script's steps"), table(["Step", "Doing", "Reached", "Skipped", "Success [95%]"], steps)),
    h("section.card", h("h2", "All tries"), table(["Doing", "By", "Tries", "Done", "Mean time", "Failures"], tries)),
  );
}

function firstEpisode({ id, timeline, frames_per_second: pace }) {
  const video = h("video.film", { src: url(["runs", id, "video"]), controls: true, muted: true, autoplay: true });
  video.onerror = () => video.remove();
  const rows = timeline.map((one) => {
    const outcome = chip(words(one.outcome), { done: "succeeded", stopped: "" }[one.outcome] ?? "failed");
    const seek = () => (video.currentTime = (one.start + 0.5) / pace);
    return row([`${one.start}–${one.end}`, one.what, doer(one), outcome], { className: "choosable", title: one.explanation, onclick: seek });
  });
  video.ontimeupdate = () => {
    const tick = video.currentTime * pace;
    const current = timeline.findLastIndex((one) => one.start <= tick && tick < one.end);
    rows.forEach((one, index) => one.classList.toggle("chosen", index === current));
  };
  const list = h("div.timeline", table(["Time", "Doing", "By", "Outcome"], rows));
  return h("section.card", h("h2", "The first episode"), h("div.episode", video, list));
}
