// Shows the view that the address names.

import { bankView } from "./bank.js";
import { climbView } from "./climb.js";
import { empty, fill, h, notify } from "./dom.js";
import { jobsView } from "./jobs.js";
import { runView } from "./run.js";
import { scriptsView } from "./scripts.js";
import { taskView } from "./task.js";

const VIEWS = new Map(
  Object.entries({ tasks: taskView, jobs: jobsView, scripts: scriptsView, runs: runView, improvements: climbView }),
);
let current = new AbortController();

async function show() {
  current.abort();
  const { signal } = (current = new AbortController());
  const root = h("div");
  fill(document.querySelector("main"), root);
  document.title = "agent-runtime";
  try {
    const [section, ...rest] = location.hash.split("/").slice(1).map(decodeURIComponent);
    await (VIEWS.get(section) ?? bankView)(root, signal, ...rest);
  } catch (error) {
    fill(root, empty("This cannot be shown", error.message, h("a", { href: "#/" }, "Back to the skills")));
  }
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message, "failed");
});
show();
