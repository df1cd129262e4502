"""A document in a window, and the calling of scripts in it."""

import json
from dataclasses import dataclass
from typing import Any

from gleanery.fetch.chromium.protocol import Session
from gleanery.model.errors import BrowserError

_IS_VISIBLE = "function () { return this.checkVisibility({visibilityProperty: true}) }"


@dataclass(frozen=True, slots=True)
class Target:
    """A page, or a frame that has a process of its own, together with the frames that share that process."""

    session: Session
    frame: str  # the id of its outermost frame
    parent: "Target | None" = None

    async def corner(self) -> tuple[float, float]:
        """Return where its content begins in the window."""
        if not self.parent:
            return 0, 0
        owner = await self.parent.session.send("DOM.getFrameOwner", frameId=self.frame)
        model = await self.parent.session.send("DOM.getBoxModel", backendNodeId=owner["backendNodeId"])
        left, top = await self.parent.corner()
        return left + model["model"]["content"][0], top + model["model"]["content"][1]


@dataclass(frozen=True, slots=True)
class Frame:
    """A frame's document. Without a `context`, it is whichever its target's outermost frame has now."""

    target: Target
    id: str
    context: int | None = None

    async def evaluate(self, script: str, argument: Any = None) -> Any:
        """Return the value of an expression or, if that is a function, what it gives for the argument.

        Both must be JSON. Raises BrowserError, also if the script throws.
        """
        call = f"(f => typeof f == 'function' ? f({json.dumps(argument)}) : f)((\n{script}\n))"
        options = {"contextId": self.context} if self.context else {}
        answer = await self.target.session.send(
            "Runtime.evaluate",
            expression=call,
            awaitPromise=True,
            returnByValue=True,
            userGesture=True,
            **options,
        )
        if thrown := answer.get("exceptionDetails"):
            text = thrown.get("exception", {}).get("description") or thrown["text"]
            raise BrowserError(text.partition("\n")[0][:200])
        return answer["result"].get("value")

    async def box(self) -> tuple[float, float, float, float] | None:
        """Return the left, top, width and height of its element in the window, or None if that is hidden."""
        owner = self.target.parent if self.id == self.target.frame else self.target
        if owner is None:
            return None
        send = owner.session.send
        node = (await send("DOM.getFrameOwner", frameId=self.id))["backendNodeId"]
        element = (await send("DOM.resolveNode", backendNodeId=node))["object"]["objectId"]
        shown = await send("Runtime.callFunctionOn", objectId=element, functionDeclaration=_IS_VISIBLE)
        if not shown["result"].get("value"):
            return None
        model = (await send("DOM.getBoxModel", backendNodeId=node))["model"]
        left, top = await owner.corner()
        return left + model["border"][0], top + model["border"][1], model["width"], model["height"]
