"""A chat model as a source: its reply is the answer, and its tokens give a confidence and cost."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from worthwhile.core.source import Query
from worthwhile.errors import InputError, quoted
from worthwhile.io.numbers import is_finite
from worthwhile.sources.endpoint import Endpoint
from worthwhile.sources.prompt import Prompt, readings
from worthwhile.sources.replies import Answer, Failure

TIMEOUT = 60.0  # seconds
TEMPLATE_TOKENS = 64  # allowed for what a server adds around the messages


@dataclass(frozen=True)
class ChatModel:
    """What a source's `chat` declares. `prices` are for a million tokens in, and a million out.

    `cells` gives the text of a query's row by column, and `read` takes a reply or refuses it.
    """

    name: str
    prompt: Prompt
    max_tokens: int
    prices: tuple[float, float] | None
    cells: Callable[[Query], Mapping[str, str]]
    read: Callable[[str], Any]

    def price(self, tokens_in: float, tokens_out: float) -> float | None:
        return self.prices and (self.prices[0] * tokens_in + self.prices[1] * tokens_out) / 1e6


class Chat:
    """Asks the `model` about queries. Threads may share it."""

    def __init__(self, model: ChatModel, timeout: float | None = None) -> None:
        options: dict[str, Any] = {"temperature": 0, "max_tokens": model.max_tokens}
        options["response_format"] = model.prompt.response_format()
        if model.prompt.outcomes:
            options["logprobs"] = True
        self._model, self._endpoint = model, Endpoint(model.name, options, timeout or TIMEOUT)
        self._overhead = TEMPLATE_TOKENS + len(json.dumps(options["response_format"]))

    def __call__(self, query: Query) -> Answer | Failure:
        model = self._model
        if isinstance(found := self._endpoint.complete(self._messages(query)), Failure):
            return found
        completion, seconds = found
        choice, cost = completion["choices"][0], self._cost(completion.get("usage"))
        reply = choice["message"].get("content") or choice["message"].get("refusal") or ""
        if choice.get("finish_reason") == "length":  # "12" may be the start of "1250"
            shown = quoted(self._endpoint.without_key(str(reply)))
            return Failure(f"{shown} was cut off at max_tokens = {model.max_tokens}", cost)
        for said in readings(reply) if isinstance(reply, str) else ():
            with suppress(InputError):
                return Answer(model.read(said), confidence_in(said, choice), cost, seconds)
        what = "an outcome" if model.prompt.outcomes else "a number"
        return Failure(f"{quoted(self._endpoint.without_key(str(reply)))} is not {what}", cost)

    def ceiling(self, query: Query) -> float | None:
        """The most that the query can cost, if it is priced by token. A token is a byte or more."""
        size = sum(len(own["content"].encode(errors="replace")) for own in self._messages(query))
        return self._model.price(size + self._overhead, self._model.max_tokens)

    def stop(self) -> None:
        self._endpoint.stop()

    def close(self) -> None:
        self._endpoint.close()

    def _messages(self, query: Query) -> list[dict[str, str]]:
        return self._model.prompt.messages(self._model.cells(query))

    def _cost(self, usage: Any) -> float | None:
        with suppress(LookupError, TypeError):
            counts = usage["prompt_tokens"], usage["completion_tokens"]
            if all(is_finite(count) and 0 <= count < 1e9 for count in counts) and any(counts):
                return self._model.price(*counts)
        return None


def confidence_in(answer: str, choice: Mapping[str, Any]) -> float | None:
    """The probability of the tokens that spell the answer, if the server gave usable ones."""
    with suppress(LookupError, TypeError):
        tokens = choice["logprobs"]["content"]
        start = "".join(own["token"] for own in tokens).rfind(answer)
        # A token that holds a part of a character is not spelled as itself. Then all of them count.
        span = range(start, start + len(answer)) if start >= 0 else None
        logs, end = [], 0
        for own in tokens:
            begin, end = end, end + len(own["token"])
            if span is None or (begin < span.stop and end > span.start):
                logs.append(own["logprob"])
        if logs and all(map(is_finite, logs)) and sum(logs) < 1e-3:
            return min(1.0, math.exp(sum(logs)))
    return None
