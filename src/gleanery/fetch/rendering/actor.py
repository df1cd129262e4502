"""The running of a definition's actions on a loaded page."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol

from gleanery.fetch.rendering.network import Network
from gleanery.model import urls
from gleanery.model.actions import Action, Verb

# In seconds of the page's own clock, which runs as fast as its scripts do:
SCRIPT_SECONDS = 5  # for a page to load, or to react to an action
WAIT_SECONDS = 30  # for the element of a `wait` to appear

_FEW_TEXTS = 3  # fewer changed texts than this are a counter or a clock, and not content
_FRAME_SECONDS = 0.05  # in which the browser tells a page what has come into view
_SCRIPT = Path(__file__).with_name("actions.js").read_text()


class ShortfallError(Exception):
    """An action was not carried out to its end. The page is still worth reading as it stands."""


class Controls(Protocol):
    """What an actor needs of a tab."""

    network: Network

    async def evaluate(self, script: str, argument: Any) -> Any:
        """Call a script's function in the page."""

    async def run_clock(self, seconds: float, until: Callable[[], Awaitable[bool]] | None = None) -> bool:
        """Let so much time pass on the page's clock, or less if `until` is met, and return whether it was."""

    def begin_step(self) -> None:
        """Start the limits on time and requests afresh."""


class _State(StrEnum):
    USABLE = "usable"
    UNUSABLE = "unusable"
    MISSING = "missing"
    INVALID = "invalid"


_PROBLEMS = {
    _State.UNUSABLE: "its element is hidden or disabled",
    _State.MISSING: 'nothing matches. Check the selector, or add "optional": true',
    _State.INVALID: "Chromium does not accept the selector",
}


class _Growth:
    """Follows a page's content through the steps of an action."""

    def __init__(self, content: str) -> None:
        page = json.loads(content)
        self._seen = self._shown = set(page["texts"])
        self._first_count = len(self._seen)
        self._largest: list[int] = page["sizes"]
        self.steps = 0  # those that brought something

    def has_grown(self, content: str) -> bool:
        """Take in the page as it is now, and return whether it has something that it never had."""
        page = json.loads(content)
        self._shown = set(page["texts"])
        largest = list(map(max, self._largest, page["sizes"]))
        has_grown = largest != self._largest or len(self._shown - self._seen) >= _FEW_TEXTS
        if has_grown:
            self._largest, self._seen = largest, self._seen | self._shown
            self.steps += 1
        return has_grown

    @property
    def was_replaced(self) -> bool:
        """Whether the steps took away about as much as they brought."""
        lost, gained = len(self._seen - self._shown), len(self._seen) - self._first_count
        return lost >= max(_FEW_TEXTS * self.steps, gained / 2, 1)


class Actor:
    """Carries out actions in a tab."""

    def __init__(self, tab: Controls) -> None:
        self._tab = tab

    async def run(self, actions: Sequence[Action]) -> str:
        """Carry out the actions in order. Stop at one that falls short, and return why, or else ""."""
        for number, action in enumerate(actions, 1):
            try:
                await self._run(action)
            except ShortfallError as error:
                return f"action {number} ({str(action)[:200]}): {str(error)[:2000]}"
        return ""

    async def _run(self, action: Action) -> None:
        self._tab.begin_step()
        if action.verb is Verb.WAIT and not action.selector:
            await self._tab.run_clock(action.seconds)
            return self._check_traffic()
        state = await self._await_element(
            action, WAIT_SECONDS if action.verb is Verb.WAIT else SCRIPT_SECONDS
        )
        self._check_problem()
        if state is not _State.USABLE:
            # A short list has its button too, but hidden or disabled.
            is_at_its_end = state is _State.UNUSABLE and action.repeats
            if state is _State.INVALID or not (action.optional or is_at_its_end):
                raise ShortfallError(_PROBLEMS[state])
        elif action.repeats:
            await self._repeat(action)
        elif action.verb is not Verb.WAIT:
            await self._do(action)
            await self._tab.run_clock(SCRIPT_SECONDS)
            self._check_traffic()
        return None

    async def _repeat(self, action: Action) -> None:
        growth = _Growth(await self._call("content", action))
        is_capped = False
        for _ in range(action.repeats):
            self._tab.begin_step()
            await self._do(action)
            has_grown = await self._await_growth(action, growth)
            if not has_grown or await self._await_element(action, SCRIPT_SECONDS) is not _State.USABLE:
                break
            self._check_problem()
        else:
            is_capped = True
        self._check_traffic(any_site=not growth.steps)
        if growth.was_replaced:
            raise ShortfallError(
                "it replaces what the page shows, so only the last part was read. "
                'Use "next" for a link or a form, or else scrape the URLs that its script asks for'
            )
        if is_capped:
            raise ShortfallError(f'it was stopped after {action.repeats:,} times. For more, raise its "max"')

    async def _do(self, action: Action) -> None:
        if action.verb is Verb.SCROLL:
            await self._call("scrollBack", action)
            await asyncio.sleep(_FRAME_SECONDS)
        if problem := await self._call(action.verb, action):
            raise ShortfallError(problem)

    async def _await_element(self, action: Action, seconds: int) -> _State:
        """Give an action's element so long to become usable, and return its state."""
        state = _State.MISSING

        async def is_decided() -> bool:
            nonlocal state
            state = _State(await self._call("state", action))
            return state in (_State.USABLE, _State.INVALID)

        if not await is_decided():
            await self._tab.run_clock(seconds, is_decided)
        return state

    async def _await_growth(self, action: Action, growth: _Growth) -> bool:
        async def has_grown() -> bool:
            return growth.has_grown(await self._call("content", action))

        return await self._tab.run_clock(SCRIPT_SECONDS, has_grown)

    def _check_problem(self) -> None:
        if problem := self._tab.network.traffic.problem:
            raise ShortfallError(problem)

    def _check_traffic(self, *, any_site: bool = False) -> None:
        """Raise ShortfallError if an action's last step asked a site for data and got none.

        A site that never gave the page any is taken for a tracker, unless `any_site` is set.
        """
        self._check_problem()
        network = self._tab.network
        for url, failure in network.traffic.failed.items():
            site = urls.site(url)
            if (any_site or site in network.data_sites) and site not in network.traffic.answering_sites:
                raise ShortfallError(f"the page needs {url}, which failed: {failure.reason}")

    async def _call(self, command: str, action: Action) -> Any:
        return await self._tab.evaluate(_SCRIPT, [command, action._asdict()])
