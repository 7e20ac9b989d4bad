export function taskLink(task, ...rest) {
  return `#/tasks/${[task, ...rest].filter(Boolean).map(encodeURIComponent).join("/")}`;
}

export const runLink = (id) => `#/runs/${id}`;
export const climbLink = (job) => `#/improvements/${job}`;
