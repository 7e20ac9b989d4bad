"""A conversation with an OpenAI-compatible endpoint."""

import json
import os

import httpx

from agent_runtime.contracts import AgentRuntimeError

LONGEST_REPLY_BYTES = 2**20
Message = dict[str, str]


class Chat:
    """It asks for plain text, since servers differ in what else they support."""

    def __init__(
        self, base_url: str, model: str, key_variable: str | None, timeout: float, extras: dict
    ) -> None:
        self._url, self._model, self._timeout, self._extras = base_url.rstrip("/"), model, timeout, extras
        key = os.environ.get(key_variable or "", "").strip()
        if key_variable and not (key and key.isascii() and key.isprintable()):
            raise AgentRuntimeError(f"Set the environment variable {key_variable} to the endpoint's key.")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def reply(self, messages: list[Message]) -> str:
        asked = {"model": self._model, "messages": messages, **self._extras}
        try:
            with httpx.stream(
                "POST",
                f"{self._url}/chat/completions",
                json=asked,
                headers=self._headers,
                timeout=self._timeout,
            ) as response:
                body = b""
                for part in response.iter_bytes():
                    if len(body := body + part) > LONGEST_REPLY_BYTES:
                        raise AgentRuntimeError("The language model's answer is over the limit of 1 MB.")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise AgentRuntimeError(
                f"The language model gave no answer ({error}). Check its server, and the planner's base_url."
            ) from error
        try:
            return str(json.loads(body)["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError, RecursionError):
            said = " ".join(body[:300].decode(errors="replace").split())
            raise AgentRuntimeError(
                f"The language model's server answered {response.status_code}, with no completion: {said!r}. "
                "Check the planner's base_url, model and key."
            ) from None
