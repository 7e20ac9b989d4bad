// The queue, live.

import { get, send, url } from "./api.js";
import { button, chip, empty, fill, h, row, score, table, when } from "./dom.js";
import { runLink, taskLink } from "./links.js";

const POLLING_MS = 700;

/** Calls `changed` with the jobs now, and again whenever they differ. */
export async function watchJobs(query, signal, changed) {
  let shown;
  const look = async () => {
    const jobs = await get(url(["jobs"], query));
    if (signal.aborted || JSON.stringify(jobs) === shown) return;
    shown = JSON.stringify(jobs);
    changed(jobs);
  };
  // The banner already says so if the host is away.
  const later = () => signal.aborted || setTimeout(() => look().catch(() => {}).finally(later), POLLING_MS);
  await look();
  later();
}

export function jobsView(root, signal) {
  const list = h("div");
  fill(root, h("h1", "Jobs"), list);
  return watchJobs({ limit: 100 }, signal, (jobs) => {
    const rows = jobs.map((job) => {
      const task = job.task.includes(":") ? job.task : h("a", { href: taskLink(job.task) }, job.task);
      return row([job.id, task, titleOf(job), chip(job.state), [outcomeOf(job), warningsOf(job)], when(job.created_at), cancelButton(job)]);
    });
    const headings = ["Job", "Task", "Kind", "State", "", "Submitted", ""];
    const none = empty("No jobs yet", "Open a task in the bank to tune or evaluate it.");
    fill(list, jobs.length ? h("section.card", table(headings, rows)) : none);
  });
}

export function jobLine(job) {
  const title = h("strong", `Job ${job.id}: ${titleOf(job)}`);
  return h("div.row", chip(job.state), title, h("span.grow", outcomeOf(job), warningsOf(job)), cancelButton(job));
}

const warningsOf = (job) => (job.warnings ?? []).map((warning) => h("div.soft", warning));

function titleOf({ kind, continual, request }) {
  if (continual) return "continual tune";
  return kind === "tune" ? `tune from ${request.source}` : kind;
}

function cancelButton(job) {
  if (job.finished_at) return "";
  // On press, since a progress update may replace the button before a click completes.
  const cancel = button("Cancel", () => send("POST", url(["jobs", job.id, "cancel"])));
  cancel.onpointerdown = (event) => event.button || cancel.click();
  return cancel;
}

function outcomeOf({ state, kind, progress, result, error }) {
  if (state === "running") {
    const bar = h("progress", progress ? { value: progress.done, max: progress.total } : {});
    return h("span.row", bar, h("span.soft", progress ? `${progress.stage}: ${progress.done}/${progress.total}` : "Starting"));
  }
  if (error) return h("span.problem", error);
  if (!result) return "";
  if (kind === "run") {
    const rate = score({ mean: result.success_rate, interval: result.interval }, "success");
    return h("a", { href: runLink(result.id) }, `Run ${result.id}: ${rate} succeed`);
  }
  if (kind === "compare") {
    const gains = result.summaries.filter((one) => one.split === "id" && one.relative_gain);
    return `Mean gains: ${gains.map((one) => `${one.optimizer} ${score(one.relative_gain, "success")}`).join(", ")}`;
  }
  if (kind === "improve") return `${result.task}: ${result.reason}`;
  if (kind === "search") return result.verdict;
  if (kind === "video") return `Filmed version ${result.version}.`;
  if (kind === "collect") return `Version ${result.version} played ${result.episodes} episodes.`;
  if (kind === "eval") return `Version ${result.version}${result.skill ? ` of ${result.skill}` : ""}${result.split === "ood" ? ", shifted" : ""}: ${score(result, result.metric)}`;
  return result.candidate_version === null ? result.reason : `Made version ${result.candidate_version}. ${result.reason}`;
}
