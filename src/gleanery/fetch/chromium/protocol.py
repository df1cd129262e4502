"""The DevTools protocol over a pipe, in which each message is JSON that ends with a zero byte."""

import asyncio
import itertools
import json
from collections.abc import Callable
from typing import Any, cast

from gleanery.model.errors import BrowserError
from gleanery.model.request import Json


class Connection(asyncio.Protocol):
    """The pipe to one browser. `explain_end` is asked for the reason when the browser closes it."""

    _transport: asyncio.Transport

    def __init__(self, explain_end: Callable[[], str]) -> None:
        self._explain_end = explain_end
        self._received: list[bytes] = []  # the pieces of a message that has not ended yet
        self._numbers = itertools.count(1)
        self.sessions: dict[str, Session] = {}
        self.browser = Session(self, "")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = json.loads(b"".join([*self._received, end]).decode(errors="replace"), strict=False)
            self._received.clear()
            if message.get("method") == "Target.detachedFromTarget":
                if detached := self.sessions.get(message["params"]["sessionId"]):
                    detached.end("the page was closed")
            elif session := self.sessions.get(message.get("sessionId", "")):
                session.receive(message)
        self._received.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self._end(self._explain_end())

    def close(self) -> None:
        """Close the pipe, upon which the browser exits."""
        self._end("it was closed")
        self._transport.abort()

    def write(self, session: str, method: str, params: Json) -> int:
        """Send a command, and return the number that its answer will have."""
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params} | (
            {"sessionId": session} if session else {}
        )
        if not self._transport.is_closing():
            self._transport.write(json.dumps(message).encode() + b"\0")
        return number

    def _end(self, reason: str) -> None:
        for session in list(self.sessions.values()):
            session.end(reason)


class Session:
    """The commands and events of the browser, of one page, or of a frame that has its own process."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._name = connection, name
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self.listeners: dict[str, Callable[[Json], object]] = {  # by the name of the event
            "Inspector.targetCrashed": lambda _: self.end("the page crashed")
        }
        self.ended = ""  # why it takes no more commands
        connection.sessions[name] = self

    def attached(self, name: str) -> "Session":
        """Return the session that the browser has just opened under this name."""
        return Session(self._connection, name)

    async def send(self, method: str, **params: Any) -> Json:
        """Return a command's result. Raise BrowserError if it fails."""
        if self.ended:
            raise BrowserError(self.ended)
        number = self._connection.write(self._name, method, params)
        self._answers[number] = asyncio.Future()
        try:
            answer = await self._answers[number]
        finally:
            del self._answers[number]
        if "error" in answer:
            raise BrowserError(answer["error"]["message"])
        return cast(Json, answer["result"])

    def post(self, method: str, **params: Any) -> None:
        """Send a command whose result does not matter."""
        if not self.ended:
            self._connection.write(self._name, method, params)

    def receive(self, message: Json) -> None:
        """Pass an answer to the command that waits for it, or an event to its listener."""
        if "id" in message:
            if (answer := self._answers.get(message["id"])) and not answer.done():
                answer.set_result(message)
        elif listener := self.listeners.get(message["method"]):
            listener(message.get("params", {}))

    def end(self, reason: str) -> None:
        """Fail the commands that wait, and all later ones."""
        self.ended = self.ended or reason
        self._connection.sessions.pop(self._name, None)
        for number in self._answers:
            self.receive({"id": number, "error": {"message": self.ended}})
