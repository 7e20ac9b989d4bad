// One finished run of a script: its rates, why it failed, and an episode as a video beside its timeline.

import { get, getText, url } from "./api.js";
import { button, card, chip, fill, folded, h, plural, row, score, table, words } from "./dom.js";
import { taskLink } from "./links.js";

export const rate = ({ success_rate: mean, interval }) => score({ mean, interval }, "success");
export const listed = (counts) => Object.entries(counts).map(([name, count]) => `${count} ${words(name)}`).join(", ");
export const skillsOf = ({ untuned, plan_version: version }) => (untuned ? "untuned" : version ? "improved" : "active");

export function doer({ by, skill, version, prompt }) {
  const who = skill ? h("a", { href: taskLink(skill) }, `${skill.split(".")[1]}, version ${version}`) : prompt && `“${prompt}”`;
  return h("span.doer", by === "scripted" ? chip(by) : who);
}

export async function runView(root, signal, id) {
  const [run, script] = await Promise.all([get(url(["runs", id])), getText(url(["runs", id, "script"]))]);
  const episode = h("section.card");
  const showEpisode = async (position) => {
    const { timeline, reason } = await get(url(["runs", id, "episodes", position]));
    const video = position ? url(["runs", id, "episodes", position, "video"]) : url(["runs", id, "video"]);
    fill(episode, h("h2", `Episode ${position}`), h("p.soft", reason), player(video, timeline, run.frames_per_second));
  };
  const watchButton = (position) => button("Watch one", () => showEpisode(position).then(() => episode.scrollIntoView()));
  const facts = `${plural(run.episodes, "episode")} with ${skillsOf(run)} skills · ${listed(run.endings)}`;
  const causes = run.causes.map((one) => row([one.episodes, words(one.kind), one.step, one.activity, watchButton(one.example)]));
  const steps = run.steps.map((step) => row([step.step, step.what, step.reached, step.skipped, rate(step)]));
  const tries = run.activities.map((one) =>
    row([one.activity, doer(one), one.tries, one.done, Math.round(one.mean_steps), listed(one.failures)]),
  );
  fill(
    root,
    h(
      "div.row",
      h("div.grow", h("h1", `A run of ${run.script}`), h("p.soft", facts)),
      run.score && chip(["score ", score(run.score)], "active"),
      chip([rate(run), " succeed"], "active"),
    ),
    episode,
    causes.length > 0 && card("Causes of failure", table(["Episodes", "Cause", "Step", "Doing", ""], causes)),
    card("The script's steps", table(["Step", "Doing", "Reached", "Skipped", "Success [95%]"], steps)),
    card("All tries", table(["Doing", "By", "Tries", "Done", "Mean time", "Failures"], tries)),
    folded("The script", h("pre", script), h("p.soft", `\`agent-runtime run ${run.id} --replay\` prints this run.`)),
  );
  await showEpisode(0).catch(() => episode.remove()); // It may have been lost.
}

function player(src, timeline, pace) {
  const video = h("video.film", { src, controls: true, muted: true, autoplay: true });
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
  return h("div.episode", video, h("div.timeline", table(["Time", "Doing", "By", "Outcome"], rows)));
}
