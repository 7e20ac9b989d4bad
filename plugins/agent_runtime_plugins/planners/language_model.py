"""A planner that asks a language model, and trusts nothing that it says."""

import logging
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import Field, JsonValue

from agent_runtime import contracts
from agent_runtime.contracts import (
    AgentRuntimeError,
    Count,
    Plan,
    Planner,
    PlanRequest,
    Recipe,
    RecipeBook,
    Step,
    Stock,
    UnobtainableError,
    flaw_in,
    suggestion,
    trimmed,
)
from agent_runtime_plugins.planners.completions import NoAnswerError
from agent_runtime_plugins.planners.recipes import RecipePlanner, tidied
from agent_runtime_plugins.planners.search import Search

MAX_ITEMS_LISTED = 100
MAX_STEPS_READ = 60
DEFAULT_REQUEST: dict[str, JsonValue] = {"temperature": 0, "max_tokens": 400}
Answer = TypeVar("Answer")
_COUNTED = re.compile(r"\b([1-9]\d{0,3}) *x? +([a-z]\w*(?: [a-z]\w*){0,3})")
_ANSWER_LINE = re.compile(r"[\W\d]*(?:(?:gather|craft|smelt|place) )?\d+ *x? +\w+(?: \w+){0,2}\W*(?:;|$)")
log = logging.getLogger(__name__)


class LanguageModelPlanner(Planner):
    """Reads loose wording and drafts plans with a model on any OpenAI-compatible endpoint."""

    name = "llm"

    class Settings(contracts.Settings):
        base_url: str = Field(
            default="", description="The endpoint, such as http://127.0.0.1:8000/v1. It may end in a query."
        )
        model: str = Field(default="", description="The model's name there.")
        key_variable: str | None = Field(
            default=None, description="The environment variable that holds the API key."
        )
        drafts_plans: bool = Field(default=True, description="If false, it only reads goals.")
        corrections: Count = Field(default=2, ge=0, le=10, description="How often a fault is sent back.")
        timeout: float = Field(default=120, gt=0, le=3600, description="Seconds to wait for an answer.")
        request: dict[str, JsonValue] = Field(
            default=DEFAULT_REQUEST,
            description="The other keys of each request. Yours replace `temperature: 0` and `max_tokens: "
            "400`.",
        )

    def __init__(self, settings: Any = None) -> None:
        from agent_runtime_plugins.planners.chat import Chat

        super().__init__(settings)
        given = self.settings
        if not (given.base_url and given.model):
            raise AgentRuntimeError(
                "The planner 'llm' needs `base_url` and `model`, under planners.llm in runtime.yaml."
            )
        self.deadline_seconds = given.timeout * (1 + given.corrections)
        self._chat = Chat(
            given.base_url,
            given.model,
            given.key_variable,
            given.timeout,
            given.request,
            given.request == DEFAULT_REQUEST,
        )
        self._has_warned = False

    def interpret(self, words: str, book: RecipeBook) -> Mapping[str, int] | None:
        items = [item for item, ways in book.ways.items() if ways]
        listed = f" The items are: {', '.join(items)}." if len(items) <= MAX_ITEMS_LISTED else ""

        def read(reply: str) -> tuple[dict[str, int], str | None]:
            goal = dict(_counted(reply, book)) or dict.fromkeys(_named(reply, book)[:1], 1)
            return (
                goal,
                None
                if goal
                else f"That is no item. {suggestion(reply[:50], items)} Answer as `1 item_name`.",
            )

        task = (
            f"You turn a player's wish into an item of a crafting game.{listed} Answer only as `1 item_name`."
        )
        return self._converse(task, f"Which item is this? {words}", read)[0] or None

    def plan(self, request: PlanRequest) -> Plan:
        sound = RecipePlanner().plan(request)  # First, so that no model is asked for the impossible.
        if not (self.settings.drafts_plans and sound.steps):
            return sound
        given = request.goal, request.inventory, request.book

        def read(reply: str) -> tuple[list[Step], str | None]:
            steps = _steps_in(reply, request)
            flaw = flaw_in(steps, *given)
            return steps, f"{flaw.explanation} Write the whole plan again." if flaw else None

        task = "You plan in a crafting game. Answer only with steps, one a line, such as `gather 3 wood`."
        question = _question(request, [step.recipe for step in sound.steps])
        try:
            steps, fault = self._converse(task, question, read)
        except NoAnswerError as error:
            return self._fall_back(sound, str(error))
        if fault is None:
            return Plan(trimmed(steps, *given), "The model's plan passed the check.")
        if repaired := _repaired(steps, request):
            return Plan(repaired, "The model's plan failed the check, and was repaired.")
        return self._fall_back(sound, "The model's plan had no steps that could be used.")

    def _fall_back(self, sound: Plan, cause: str) -> Plan:
        if not self._has_warned:  # A run shows no notes, and would repeat this for every plan.
            log.warning("The recipe planner stands in for the language model. %s", cause)
            self._has_warned = True
        return Plan(sound.steps, f"This is the recipe planner's plan. {cause}")

    def _converse(
        self, task: str, question: str, read: Callable[[str], tuple[Answer, str | None]]
    ) -> tuple[Answer, str | None]:
        deadline = time.monotonic() + self.deadline_seconds
        messages = [{"role": "system", "content": task}, {"role": "user", "content": question}]
        for _ in range(1 + self.settings.corrections):
            reply = self._reply(messages, deadline)
            answer, fault = read(reply)
            if fault is None:
                break
            messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": fault}]
        return answer, fault

    def _reply(self, messages: list[dict[str, str]], deadline: float) -> str:
        completion = self._chat.reply(messages, deadline)
        text = completion.text.lower()[:10_000]
        # Thinking that is cut off may have no tag at all, so only a reply that begins as asked is read.
        if completion.is_cut_off and not _ANSWER_LINE.match(text.partition("\n")[0][:200]):
            if self._chat.drop_default("max_tokens"):
                return self._reply(messages, deadline)
            raise NoAnswerError(
                "The language model reached its token limit before it had answered. "
                "Raise the limit in the planner's `request`, or on its server."
            )
        if not text:
            raise NoAnswerError(
                "The language model's answer was empty. Check its server, or try another model."
            )
        return text


def _question(request: PlanRequest, likely: list[Recipe]) -> str:
    """A large book is cut down to the recipes that would serve."""
    bearing = request.book.bearing_on(request.goal)
    shown = (
        bearing if len(bearing) <= MAX_ITEMS_LISTED else sorted(set(likely), key=lambda recipe: recipe.name)
    )
    lines = ["Recipes:", *map(_rule, shown)]
    lines += [f"This plan has worked before: {'; '.join(steps)}" for steps in request.precedents]
    lines += [f"This has just failed: {failure}" for failure in request.failures[-3:]]
    return "\n".join(
        [*lines, f"I hold: {_listed(request.inventory) or 'nothing'}", f"Plan for: {_listed(request.goal)}"]
    )


def _rule(recipe: Recipe) -> str:
    terms = [f"uses {_listed(recipe.uses)}"] if recipe.uses else []
    terms += [f"needs {group[0]}" for group in recipe.needs]
    terms += [f"needs a {station} placed since the last gathering" for station in recipe.beside]
    return "; ".join([str(Step(recipe)), *terms, *(["burns fuel"] if recipe.kind == "smelt" else [])])


def _listed(items: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {item}" for item, count in items.items() if count)


def _named(text: str, book: RecipeBook) -> list[str]:
    """The items in a text, each by its longest name."""
    words = re.findall(r"[a-z]+", text)
    found = []
    while words:
        names = ["_".join(words[:length]) for length in range(min(4, len(words)), 0, -1)]
        item = next(
            (form for name in names for form in (name, name.removesuffix("s")) if form in book.ways), None
        )
        found += [item] if item else []
        del words[: item.count("_") + 1 if item else 1]
    return found


def _counted(text: str, book: RecipeBook) -> Iterator[tuple[str, int]]:
    for count, name in _COUNTED.findall(text):
        for item in _named(name, book)[:1]:
            yield item, int(count)


def _steps_in(reply: str, request: PlanRequest) -> list[Step]:
    """The model names items and counts. Each gets the first recipe and fuel that would work at that point."""
    book = request.book
    stock = Stock(request.book, request.inventory)
    steps = []
    for line in re.split(r"[\n;]", reply)[:MAX_STEPS_READ]:
        for item, count in [*_counted(line, book), *((item, 1) for item in _named(line, book))][:1]:
            options = [
                Step(way, math.ceil(count / way.count), fuel)
                for way in book.ways[item]
                for fuel in (book.fuels if way.kind == "smelt" else [None])
            ]
            if workable := next((step for step in options if not stock.obstacle(step)), None):
                stock.apply(workable)
            steps += [workable] if workable else options[:1]
    return steps


def _repaired(steps: list[Step], request: PlanRequest) -> list[Step]:
    """Keeps the model's order where it can, fills in what each step lacks, and drops what serves nothing.

    It is empty if none of the model's steps can be kept.
    """
    search = Search(request)
    book = request.book
    useful = {recipe.item for recipe in book.bearing_on(request.goal)} - book.stations
    for step in steps:
        if step.item in useful:
            with suppress(UnobtainableError):
                search.reach({step.item: int(min(step.count, book.cap(step.item)))})
    if not search.steps:
        return []
    try:
        search.reach(request.goal)
    except UnobtainableError:  # The model's steps spent something that cannot be had again.
        return []
    return tidied(search.steps, request)
