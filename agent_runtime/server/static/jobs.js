// The queue, live. A job's row is made once and then updated, so nothing moves under the pointer.

import { get, send, url, watch } from "./api.js";
import { button, chip, empty, fill, h, plural, refresh, score, when } from "./dom.js";
import { climbLink, runLink, taskLink } from "./links.js";

const PAGE = 100;
const MOST = 1000;

/** Keeps a line for each job that `show` has been given. `isListed` says which jobs get a new one. */
function jobList(lineOf, isListed) {
  const element = Object.assign(h("section.card.jobs"), { hidden: true });
  const lines = new Map();
  const show = (jobs) => {
    jobs.forEach((job, index) => {
      if (!lines.has(job.id) && isListed(job, index)) {
        const older = Math.max(...[...lines.keys()].filter((id) => id < job.id));
        lines.set(job.id, lineOf(job));
        element.insertBefore(lines.get(job.id).element, lines.get(older)?.element ?? null);
      }
      lines.get(job.id)?.update(job);
    });
    element.hidden = !lines.size;
  };
  return { element, show };
}

function jobLine(job, ...more) {
  const [state, outcome] = [h("span.state"), h("div.grow")];
  const cancel = button("Cancel", () => send("POST", url(["jobs", job.id, "cancel"])));
  const update = (now) => {
    refresh(state, chip(now.state));
    refresh(outcome, outcomeOf(now), (now.warnings ?? []).map((warning) => h("div.soft", warning)));
    cancel.classList.toggle("gone", Boolean(now.finished_at));
  };
  const title = h("strong", `Job ${job.id}: ${titleOf(job)}`);
  return { element: h("div.row.job", state, title, more, outcome, cancel), update };
}

/** The newest job, and any that is seen unfinished. */
export const jobLines = () => jobList((job) => jobLine(job), (job, index) => index === 0 || !job.finished_at);

export function jobsView(root, signal) {
  const subjectOf = ({ task }) => (task.includes(":") ? h("span", task) : h("a", { href: taskLink(task) }, task));
  const list = jobList((job) => jobLine(job, subjectOf(job), h("span.soft", when(job.created_at))), () => true);
  const footer = h("div");
  let limit = PAGE;
  fill(root, h("h1", "Jobs"), list.element, footer);
  return watch(() => get(url(["jobs"], { limit })), signal, (jobs) => {
    list.show(jobs);
    const more = limit < MOST ? button("Show more", () => (limit += PAGE)) : h("p.soft", `These are the newest ${MOST}.`);
    refresh(footer, jobs.length ? jobs.length === limit && more : empty("No jobs yet", "Open a task to tune or evaluate it."));
  });
}

function titleOf({ kind, continual, request }) {
  const title = kind === "tune" ? `tune from ${request.source ?? "reward"}` : kind;
  return continual ? `${title}, in idle time` : title;
}

function outcomeOf({ id, state, kind, progress, result, error }) {
  const climb = kind === "improve" && h("a", { href: climbLink(id) }, "See its climb");
  if (state === "running") {
    const bar = h("progress", progress?.total ? { value: progress.done, max: progress.total } : {});
    return h("span.row", climb, bar, h("span.soft", progress ? `${progress.stage}: ${progress.done}/${progress.total}` : "Starting"));
  }
  if (error) return h("span.problem", error);
  if (!result) return progress?.turns.length > 0 && climb;
  if (kind === "run") {
    return h("a", { href: runLink(result.id) }, score({ mean: result.success_rate, interval: result.interval }, "success"), " succeed");
  }
  if (kind === "compare") {
    const gains = result.summaries.filter((one) => one.split === "id" && one.relative_gain);
    return ["Mean gains:", gains.map((one) => [` ${one.optimizer} `, score(one.relative_gain, "success")])];
  }
  if (kind === "improve") {
    const [before, after] = [result.before, result.after].map((mean) => score({ mean }, result.metric));
    return [result.promoted ? ["From ", before, " to ", after, ". "] : "The plan is as it was. ", result.turns && climb];
  }
  if (kind === "search") return result.verdict;
  if (kind === "video") return `Filmed version ${result.version}.`;
  if (kind === "collect") return `Version ${result.version} played ${plural(result.episodes, "episode")}.`;
  if (kind === "eval") {
    return [`Version ${result.version}${result.skill ? ` of ${result.skill}` : ""}${result.split === "ood" ? ", shifted" : ""}: `, score(result)];
  }
  const made = result.candidate_version === null ? "" : `Made version ${result.candidate_version}. `;
  return [made, result.reason, result.advice && h("div.soft", result.advice)];
}
