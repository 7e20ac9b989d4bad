"""A typed client for a running host."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import numpy as np
from pydantic_core import to_jsonable_python

from agent_runtime.api import discovery, observations, replies
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.formats import user_files
from agent_runtime.requests.fields import ClashChoice
from latent_store.blind_trials import Choice
from latent_store.labels import Verdict

DEFAULT_URL = "http://127.0.0.1:8765"
POLLING_SECONDS = 0.25
Model = TypeVar("Model", bound=replies.Reply)
File = str | Path

log = logging.getLogger(__name__)


class HostError(AgentRuntimeError):
    """The host refused a request, or did not answer. `status` is the HTTP status, or None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """The URL and token default to AGENT_RUNTIME_URL and AGENT_RUNTIME_TOKEN."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 120) -> None:
        url = url or os.environ.get(discovery.URL_VARIABLE) or DEFAULT_URL
        try:
            given = httpx.URL(url if "://" in url else f"http://{url}")
            token = token or given.params.get("token") or os.environ.get(discovery.TOKEN_VARIABLE, "")
            self._http = httpx.Client(
                base_url=given.copy_with(query=None, fragment=None),
                headers={"Authorization": f"Bearer {token.strip()}"} if token.strip() else {},
                timeout=timeout,
                trust_env=given.host not in discovery.LOOPBACK_NAMES,  # No proxy can reach those.
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise HostError(f"The host's URL or token is not valid: {error}.") from error

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tasks(self, search: str = "") -> list[replies.Task]:
        return list(self._all(replies.Task, "/api/tasks", search=search))

    def task(self, task: str) -> replies.TaskDetail:
        return self._one(replies.TaskDetail, "GET", _of(task))

    def add_task(self, definition: Mapping[str, Any], *, backbone: str | None = None) -> replies.Task:
        return self._one(replies.Task, "POST", "/api/tasks", dict(definition), backbone=backbone)

    def remove_task(self, task: str, *, dry_run: bool = False) -> replies.Removal:
        return self._one(replies.Removal, "DELETE", _of(task), dry_run=dry_run)

    def restore_task(self, task: str) -> replies.Task:
        return self._one(replies.Task, "POST", _of(task, "restore"))

    def removed_tasks(self) -> list[replies.RemovedTask]:
        return list(self._all(replies.RemovedTask, "/api/bank/removed"))

    def prune_bank(self, **options: Any) -> replies.Pruned:
        return self._one(replies.Pruned, "POST", "/api/bank/prune", options)

    def export_skills(
        self,
        out: File,
        skills: Sequence[str] | str = (),
        *,
        all_versions: bool = False,
        backbone: str | None = None,
    ) -> None:
        self._save(
            "/api/bank/export", out, (".zip",), skill=skills, all_versions=all_versions, backbone=backbone
        )

    def import_skills(
        self,
        file: File,
        *,
        rename: Mapping[str, str] | None = None,
        prefix: str = "",
        on_clash: ClashChoice = "refuse",
        dry_run: bool = False,
        backbone: str | None = None,
    ) -> replies.ImportedSkills:
        pairs = [f"{old}={new}" for old, new in (rename or {}).items()]
        options = {"prefix": prefix, "on_clash": on_clash, "dry_run": dry_run, "backbone": backbone}
        return self._one(
            replies.ImportedSkills, "POST", "/api/bank/file", None, file, rename=pairs, **options
        )

    def keep_improving(self, task: str, **terms: Any) -> replies.Improvement:
        return self._one(replies.Improvement, "PUT", _of(task, "improving"), terms)

    def stop_improving(self, task: str, *, backbone: str | None = None) -> replies.Improvement:
        return self._one(replies.Improvement, "DELETE", _of(task, "improving"), backbone=backbone)

    def skills(self, task: str, *, backbone: str | None = None) -> list[replies.Skill]:
        return list(self._all(replies.Skill, _of(task, "skills"), backbone=backbone))

    def skill(self, task: str, version: int, *, backbone: str | None = None) -> replies.SkillDetail:
        return self._one(replies.SkillDetail, "GET", _of(task, "skills", version), backbone=backbone)

    def register(
        self,
        task: str,
        *,
        prompt: str | None = None,
        latent: Sequence[float] | np.ndarray | None = None,
        file: File | None = None,
        backbone: str | None = None,
    ) -> replies.Skill:
        """`file` is a latent or a video on this machine."""
        if file is not None:
            if prompt is not None or latent is not None:
                raise AgentRuntimeError("Give exactly one of a prompt, a latent and a file.")
            return self._one(replies.Skill, "POST", _of(task, "skills", "file"), file=file, backbone=backbone)
        body = {"prompt": prompt, "latent": None if latent is None else np.ravel(latent).tolist()}
        return self._one(replies.Skill, "POST", _of(task, "skills"), body, backbone=backbone)

    def export(self, task: str, version: int, out: File, *, backbone: str | None = None) -> None:
        self._save(_of(task, "skills", version, "export"), out, (".safetensors", ".npy"), backbone=backbone)

    def note(
        self, task: str, version: int, text: str | None, *, backbone: str | None = None
    ) -> replies.Skill:
        body = {"note": text, "backbone": backbone}
        return self._one(replies.Skill, "PUT", _of(task, "skills", version, "note"), body)

    def promote(self, task: str, version: int, *, backbone: str | None = None) -> replies.Skill:
        return self._one(replies.Skill, "POST", _of(task, "skills", version, "promote"), backbone=backbone)

    def rollback(self, task: str, *, backbone: str | None = None) -> replies.Skill:
        return self._one(replies.Skill, "POST", _of(task, "rollback"), backbone=backbone)

    def submit(self, kind: str, task: str, **options: Any) -> replies.Job:
        return self._one(replies.Job, "POST", "/api/jobs", {"kind": kind, "task": task, **options})

    def run(self, script: str | Mapping[str, Any], **options: Any) -> replies.Job:
        """Queue a script, given as YAML, as its keys, or by a built-in's name."""
        return self._one(replies.Job, "POST", "/api/jobs", {"kind": "run", "script": script, **options})

    def improve(self, goal: str | Mapping[str, Any], **options: Any) -> replies.Job:
        """`goal` may also be a built-in script's name, or a script's keys."""
        return self._one(replies.Job, "POST", "/api/jobs", {"kind": "improve", "goal": goal, **options})

    def compare(self, tasks: Sequence[str], optimizers: Sequence[str], **options: Any) -> replies.Job:
        job = {"kind": "compare", "tasks": list(tasks), "optimizers": list(optimizers)} | options
        return self._one(replies.Job, "POST", "/api/jobs", job)

    def plan(self, goal: str | Mapping[str, int], **options: Any) -> dict[str, Any]:
        return self.request("POST", "/api/plans", json={"goal": goal, **options}).json()

    def runs(self) -> Iterator[replies.Run]:
        return self._all(replies.Run, "/api/runs")

    def save_run_video(self, run: int, out: File) -> None:
        self._save(f"/api/runs/{run}/video", out, (".mp4",))

    def job(self, job: int) -> replies.Job:
        return self._one(replies.Job, "GET", f"/api/jobs/{job}")

    def jobs(self, *, task: str | None = None, state: str | None = None) -> Iterator[replies.Job]:
        """Newest first, fetched as you iterate."""
        return self._all(replies.Job, "/api/jobs", task=task, state=state)

    def cancel(self, job: int) -> replies.Job:
        return self._one(replies.Job, "POST", f"/api/jobs/{job}/cancel")

    def wait(self, job: int, progress: Callable[[str, int, int], None] | None = None) -> replies.Job:
        """The job, once it has succeeded, failed or been cancelled."""
        shown = None
        while (found := self.job(job)).finished_at is None:
            if progress is not None and found.progress not in (None, shown) and (shown := found.progress):
                progress(shown.stage, shown.done, shown.total)
            time.sleep(POLLING_SECONDS)
        return found

    def episodes(
        self,
        task: str,
        *,
        source: str = "policy",
        version: int | None = None,
        labelled: bool | None = None,
        backbone: str | None = None,
    ) -> Iterator[replies.Episode]:
        filters = {"source": source, "version": version, "labelled": labelled, "backbone": backbone}
        return self._all(replies.Episode, _of(task, "episodes"), **filters)

    def save_episode(self, episode: int, out: File) -> None:
        self._save(f"/api/episodes/{episode}/export", out, (".mp4", ".npz"))

    def import_demonstration(self, task: str, file: File, *, backbone: str | None = None) -> replies.Episode:
        return self._one(
            replies.Episode, "POST", _of(task, "demonstrations", "file"), file=file, backbone=backbone
        )

    def label(self, episode: int, label: Verdict, other: int | None = None, **segments: int) -> replies.Label:
        body = {"episode": episode, "label": label, "other": other, **segments}
        return self._one(replies.Label, "POST", "/api/labels", body)

    def unlabel(self, label: int) -> replies.Label:
        return self._one(replies.Label, "DELETE", f"/api/labels/{label}")

    def labels(self, task: str) -> list[replies.Label]:
        return list(self._all(replies.Label, _of(task, "labels")))

    def suggest_pairs(
        self, task: str, count: int = 10, *, backbone: str | None = None
    ) -> list[replies.EpisodePair]:
        path = _of(task, "labels", "suggestions")
        return list(self._all(replies.EpisodePair, path, limit=count, backbone=backbone))

    def check_labels(self, task: str, *, backbone: str | None = None) -> replies.LabelFit:
        return self._one(replies.LabelFit, "GET", _of(task, "labels", "check"), backbone=backbone)

    def trials(self, task: str) -> list[replies.Trial]:
        return list(self._all(replies.Trial, _of(task, "trials")))

    def judge(self, trial: int, pair: int, choice: Choice | None) -> replies.Trial:
        return self._one(replies.Trial, "PUT", f"/api/trials/{trial}/pairs/{pair}", {"choice": choice})

    def agent(
        self,
        task: str | None = None,
        version: int | None = None,
        *,
        script: str | Mapping[str, Any] | None = None,
        prompt: str | None = None,
        planner: str | None = None,
        backbone: str | None = None,
        deterministic: bool | None = None,
    ) -> "RemoteAgent":
        """A script is given as YAML, as its keys, or by a built-in's name."""
        body = _given({name: value for name, value in locals().items() if name != "self"})
        return RemoteAgent(self, self._one(replies.Session, "POST", "/api/sessions", body))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Any route, with httpx's options."""
        try:
            if options.get("json") is not None:  # NumPy's numbers and arrays become plain ones.
                options["json"] = to_jsonable_python(options["json"], fallback=lambda value: value.tolist())
            response = self._http.request(method, path, **options)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise HostError(
                f"No answer from {self._http.base_url} ({error}). Is `agent-runtime serve` running there?"
            ) from error
        except (ValueError, TypeError, AttributeError) as error:
            raise AgentRuntimeError(f"The request cannot be sent: {error}.") from error
        if response.is_success:
            return response
        if response.status_code == 401:
            advice = (
                f"Set {discovery.TOKEN_VARIABLE}, or give the whole URL that `agent-runtime serve` printed."
            )
            raise HostError(f"The host needs its token. {advice}", 401)
        try:
            detail = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self._http.base_url} answered {response.status_code} {response.reason_phrase}."
        raise HostError(detail, response.status_code)

    def _one(
        self,
        model: type[Model],
        method: str,
        path: str,
        body: Any = None,
        file: File | None = None,
        **query: Any,
    ) -> Model:
        with ExitStack() as stack:
            files = None if file is None else {"file": stack.enter_context(Path(file).open("rb"))}
            response = self.request(method, path, json=body, files=files, params=_given(query))
        reply = model.model_validate_json(response.content)
        for warning in reply.warnings if isinstance(reply, replies.Warned) else ():
            log.warning("%s", warning)
        return reply

    def _all(self, model: type[Model], path: str, **query: Any) -> Iterator[Model]:
        response = self.request("GET", path, params=_given(query))
        yield from map(model.model_validate, response.json())
        while "next" in response.links:
            response = self.request("GET", response.links["next"]["url"])
            yield from map(model.model_validate, response.json())

    def _save(self, path: str, out: File, suffixes: Sequence[str], **query: Any) -> None:
        with user_files.replacing(Path(out), suffixes) as unfinished:
            query = _given(query) | {"format": unfinished.suffix[1:]}
            unfinished.write_bytes(self.request("GET", path, params=query).content)


class RemoteAgent:
    """An `Agent` or a `ScriptAgent` whose policy is on the host. Close it, or use it in a `with` block."""

    def __init__(self, client: Client, session: replies.Session) -> None:
        self._client = client
        self.session = session
        self._path = f"/api/sessions/{session.id}"
        self.doing: str | None = None
        self.outcome: dict[str, Any] | None = None

    @property
    def done(self) -> bool:
        return self.outcome is not None

    @property
    def success(self) -> bool:
        return self.outcome is not None and self.outcome["success"]

    def reset(self, seed: int | None = None, *, rows: Sequence[int] | np.ndarray | None = None) -> None:
        chosen = np.asarray(rows)
        indices = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        self._client.request(
            "POST", f"{self._path}/reset", json=_given({"seed": seed, "rows": indices.tolist()})
        )
        self.doing = self.outcome = None

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        reply = self._send("act", observation, info)
        self.doing = reply.get("doing")
        self.outcome = reply.get("outcome")
        return reply["action"]

    def end(
        self, observation: Any, info: Mapping[str, Any] | None = None, *, terminated: bool = False
    ) -> dict[str, Any]:
        self.outcome = outcome = self._send("end", observation, info, terminated=terminated)
        self.doing = None
        return outcome

    def _send(self, route: str, observation: Any, info: Mapping[str, Any] | None, **query: Any) -> Any:
        headers = {"Content-Type": "application/octet-stream"}
        if info is not None:
            headers[observations.INFO_HEADER] = observations.encode_info(info)
        content = observations.encode(observation)
        path = f"{self._path}/{route}"
        return self._client.request("POST", path, content=content, headers=headers, params=query).json()

    def close(self) -> None:
        try:
            self._client.request("DELETE", self._path)
        except HostError as error:
            if error.status != 404:  # It has expired, which does as well.
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _of(task: str, *parts: object) -> str:
    return "/".join(["/api/tasks", quote(task, safe=""), *map(str, parts)])


def _given(query: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in query.items() if value is not None}
