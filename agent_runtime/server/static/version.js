// One version of a skill: where it came from, what it changed, and how it has scored.

import { get, send } from "./api.js";
import { button, h, row, scoreOf, table, when, words } from "./dom.js";

export const trialOf = (skill, { trials }) => trials.findLast((trial) => trial.candidate === skill.version);

export function madeBy({ parent, optimizer, origin, details }) {
  if (parent === null) return details.task_prompt === null ? "as trained" : origin;
  return `${optimizer}${details.goal ? ", in a plan" : ""}, from version ${parent}`;
}

export async function versionDetail(skill, skills, context) {
  const address = (what, query) => context.url(["skills", skill.version, what], query);
  const promote = () => send("POST", address("promote", { if_active: context.active })).finally(context.reload);
  const evaluations = await get(address("evaluations"));
  const hasCurve = skill.details.candidate && !skill.details.goal;
  const canFilm = skill.version > 0 && !context.unavailable;
  return [
    h(
      "div.row",
      h("h2.grow", `Version ${skill.version}`),
      h("a.button", { href: address("export") }, "Export"),
      button("Promote", promote, { disabled: skill.active }),
    ),
    h("p", trialOf(skill, context)?.reason ?? skill.reason),
    skill.note && h("p", `Note: ${skill.note}`),
    h("p.soft", `Source: ${sourceOf(skill, skills)}`),
    canFilm && comparison(address("video"), () => context.submit("video", { version: skill.version })),
    hasCurve && h("img.wide", { src: address("curve"), alt: "The learning curve" }),
    eventsTable(skill, context.task),
    evaluations.length > 0 && evaluationsTable(evaluations, context.task),
  ];
}

function sourceOf(skill, skills) {
  const lineage = [skill];
  while (lineage[0].parent !== null) lineage.unshift(skills[lineage[0].parent]);
  const { details, copied_from: copy, origin, version } = lineage[0];
  const prompt = details.prompt?.text ?? details.task_prompt;
  let first = origin === "prompt" ? "its prompt" : "a registered latent";
  if (version === 0 && prompt === null) first = "the policy as it was trained";
  if (typeof prompt === "string") first = `“${prompt}”`;
  if (copy) first = `version ${copy.version} of ${copy.task}${copy.file ? `, in ${copy.file}` : ""}`;
  return [first, ...lineage.map((one) => `version ${one.version}`)].join(" → ");
}

/** The rewarded events come first. */
function eventsTable({ details: { events }, parent }, { reward }) {
  if (!events?.before || !events.after) return null;
  const names = Object.keys(events.after).sort((a, b) => (b in reward) - (a in reward));
  const rows = names.map((name) => row([words(name), ...[events.before, events.after].map((side) => (side[name] ?? 0).toFixed(2))]));
  return table(["Event, total an episode", `Before, version ${parent}`, "After"], rows);
}

function evaluationsTable(evaluations, task) {
  const rows = evaluations.map((one) =>
    row([when(one.created_at), one.split === "ood" ? "shifted" : "as set up", one.episodes.toLocaleString(), scoreOf(one, task)]),
  );
  return table(["Evaluated", "Conditions", "Episodes", "Score [95%]"], rows);
}

function comparison(src, film) {
  const video = h("video.wide", { src, controls: true, muted: true, loop: true, autoplay: true });
  video.onerror = () => video.replaceWith(h("div", button("Film before and after", film)));
  return video;
}
