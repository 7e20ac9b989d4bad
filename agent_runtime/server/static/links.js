export function taskLink(task, ...rest) {
  return `#/tasks/${[task, ...rest].filter(Boolean).map(encodeURIComponent).join("/")}`;
}
