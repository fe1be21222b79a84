"""Requests to an OpenAI-compatible server: its address and key, retries, and its refusals.

The client's own retries are off. Here a rate limit pauses every thread, and a wait can be ended.
"""

import email.utils
import json
import math
import os
import random
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from worthwhile.errors import InputError, WorthwhileError, needs, quoted, warn
from worthwhile.sources.replies import Failure, Unavailable

ATTEMPTS, TIMEOUTS = 6, 2  # of one request. One that timed out may have been billed.
FIRST_WAIT, LONGEST_WAIT = 0.5, 120.0  # seconds
MAX_BYTES = 2**24
KEY_PIECE = 8  # so many of the key's characters in a row are hidden wherever they appear
_ABOUT_THE_FORMAT = re.compile(r"response.?format|schema|grammar|structured|json mode")
_ABOUT_THE_ROW = re.compile(
    r"context.(length|size|window)|too long|above_max_length|content.(filter|policy)|invalid_prompt"
)


class _Again(Exception):
    """This attempt failed, and another may work, after the `wait` that the server asked for."""

    def __init__(self, reason: str, wait: float | None = None, is_timeout: bool = False) -> None:
        self.reason, self.wait, self.is_timeout = reason, wait, is_timeout


class Endpoint:
    """The chat completions of one `model`, at OPENAI_BASE_URL with OPENAI_API_KEY.

    Threads may share it. No message of its own holds the key or the address.
    """

    def __init__(self, model: str, options: Mapping[str, Any], timeout: float) -> None:
        try:
            import openai
        except ImportError:
            raise needs("chat", "A source's `chat`") from None
        address, self._key = _environment()
        self._openai, self._model, self._timeout = openai, model, timeout
        # The client insists on a key, though a local server may need none.
        self._client = openai.OpenAI(
            base_url=address, api_key=self._key or "none", timeout=timeout, max_retries=0
        )
        self._options, self._lock = dict(options), threading.Lock()
        self._stopped, self._not_before, self._has_worked = threading.Event(), 0.0, False

    def complete(self, messages: list[dict[str, str]]) -> tuple[dict[str, Any], float] | Failure:
        """The completion and the seconds that it took, or a free failure if the row is refused."""
        timeouts, reason = 0, "the run was stopped"
        for attempt in range(ATTEMPTS):
            while not self._stopped.is_set() and (left := self._not_before - time.monotonic()) > 0:
                self._stopped.wait(left)
            if self._stopped.is_set():
                break
            try:
                return self._attempt(messages)
            except _Again as again:
                reason, asked, timeouts = again.reason, again.wait, timeouts + again.is_timeout
            if asked is not None and asked > LONGEST_WAIT:
                raise WorthwhileError(f"The server asks for a pause of {asked:,.0f} s: {reason}.")
            if asked is not None:
                with self._lock:
                    self._not_before = max(self._not_before, time.monotonic() + asked)
            if timeouts >= TIMEOUTS or attempt == ATTEMPTS - 1:
                break
            self._stopped.wait(FIRST_WAIT * 2**attempt * random.uniform(0.75, 1))
        raise Unavailable(f"The chat server is not answering: {reason}.")

    def stop(self) -> None:
        """Send no more requests. Those that have been sent still get their replies."""
        self._stopped.set()

    def close(self) -> None:
        self._client.close()

    def without_key(self, text: str) -> str:
        """The server's text, with the key and every long piece of it hidden."""
        size = min(KEY_PIECE, len(self._key))
        if not size:
            return text
        pieces = {self._key[n : n + size] for n in range(len(self._key) - size + 1)}
        return re.sub(
            r"\S+", lambda word: "[key]" if any(p in word[0] for p in pieces) else word[0], text
        )

    def _attempt(self, messages: Any) -> tuple[dict[str, Any], float] | Failure:
        openai, options, start = self._openai, self._options, time.monotonic()
        create, refusal = self._client.chat.completions.with_streaming_response.create, None
        try:
            with create(model=self._model, messages=messages, **options) as response:
                body = self._body(response, start)
        except openai.APIStatusError as error:
            refusal = error.status_code, error.body, error.response.headers
        except _Again:
            raise
        except Exception as error:  # while a body is read, the HTTP library's own errors come out
            if "Timeout" in type(error).__name__:
                raise self._timed_out() from None
            cause = type(error.__cause__ or error).__name__
            raise _Again(f"the connection to OPENAI_BASE_URL failed ({cause})") from None
        if refusal:  # handled out here, so that no error is chained to one that may hold the key
            return self._refused(*refusal, options) or self._attempt(messages)
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if isinstance((completion := json.loads(body))["choices"][0]["message"], dict):
                self._has_worked = True
                return completion, time.monotonic() - start
        raise _Again("what OPENAI_BASE_URL sent is not a chat completion")

    def _body(self, response: Any, start: float) -> bytes:
        """The client's timeout is for each read, so a server that trickles would never meet it."""
        body = bytearray()
        for chunk in response.iter_bytes():
            if len(body) > MAX_BYTES or (body and time.monotonic() - start > self._timeout):
                raise self._timed_out()
            body += chunk
        return bytes(body)

    def _timed_out(self) -> _Again:
        return _Again(f"no reply within {self._timeout:g} seconds", is_timeout=True)

    def _refused(
        self, status: int, body: Any, headers: Mapping[str, str], sent: Mapping[str, Any]
    ) -> Failure | None:
        """A failure of this row, or None to ask again with other options. The rest is raised."""
        said = self.without_key(str(body.get("message", body) if isinstance(body, dict) else body))
        whole, reason = str(body).lower(), f"status {status}, {quoted(said, 200)}"
        if status in (400, 403, 422) and self._adapt(whole, sent):
            return None
        if status in (400, 413, 422) and (status == 413 or _ABOUT_THE_ROW.search(whole)):
            return Failure(f"the server refused the row ({reason})", cost=0.0)
        if status in (401, 403):  # such a message often quotes a part of the key
            raise WorthwhileError(
                f"The chat server refused the key (status {status}). Check OPENAI_API_KEY, and "
                f"that it may use the model {quoted(self._model)} at OPENAI_BASE_URL."
            )
        if status == 404:
            raise WorthwhileError(
                f"The chat server has no model {quoted(self._model)} ({reason}). Check its name, "
                "and OPENAI_BASE_URL, which usually ends in /v1."
            )
        if status == 402 or "insufficient_quota" in whole:
            raise WorthwhileError(f"The chat server's account is out of credit ({reason}).")
        if status in (408, 409, 429) or status >= 500:
            raise _Again(reason, retry_after(headers))
        kind = Unavailable if self._has_worked else WorthwhileError
        raise kind(f"The chat server refused a request to {quoted(self._model)} ({reason}).")

    def _adapt(self, complaint: str, sent: Mapping[str, Any]) -> bool:
        """Do without an option that the server objects to. Returns whether there was one."""
        with self._lock:
            options = dict(self._options)
            if "max_tokens" in sent and "max_completion_tokens" in complaint:
                options.pop("max_tokens", None)
                options["max_completion_tokens"] = sent["max_tokens"]
            elif "logprobs" in sent and "logprobs" in complaint:
                if options.pop("logprobs", None):
                    warn("The chat model gives no log probabilities, so it states no confidence.")
            elif "response_format" in sent and _ABOUT_THE_FORMAT.search(complaint):
                options.pop("response_format", None)
            elif "temperature" in sent and "temperature" in complaint:
                options.pop("temperature", None)
            else:
                return False
            self._options = options
        return True


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait, from a header in milliseconds, in seconds or as an HTTP date."""
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0.0, seconds)
    with suppress(KeyError, ValueError):
        moment = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(0.0, moment.timestamp() - time.time())
    return None


def _environment() -> tuple[str | None, str]:
    """The address, or None for the client's own, and the key, which may be blank."""
    address, key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY", "").strip()
    if address is None and not key:
        raise InputError(
            "A source's `chat` needs OPENAI_API_KEY in the environment and, for any server but "
            "OpenAI's, its address in OPENAI_BASE_URL."
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise InputError("OPENAI_API_KEY has a space or a character that no key has. Set it again.")
    if address is None:
        return None, key
    with suppress(ValueError):
        parts = urlsplit(address := address.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return address, key
    raise InputError("OPENAI_BASE_URL must be an address such as http://localhost:8080/v1.")
