"""Regular expressions with JavaScript's syntax and flags."""

import re

import regress

from gleanery.model.errors import DefinitionError

FLAGS = "dgimsuvy"
MAX_LENGTH = 10_000  # with many more alternatives, the compiler overflows its stack

# An escape, a class, or the bracket that opens a capturing group.
_PARTS = re.compile(r"(?s)\\.|\[(?:\\.|[^\]\\])*\]|(\((?!\?)|\(\?<(?![=!]))")

Groups = list[str | None]


class Regex:
    """A compiled regular expression. Raises DefinitionError if its source or its flags are not valid."""

    def __init__(self, source: str, flags: str = "") -> None:
        if unknown := [flag for flag in flags if flag not in FLAGS]:
            raise DefinitionError(f"has the unknown flag {unknown[0]!r}. Use some of {', '.join(FLAGS)}")
        if len(source) > MAX_LENGTH:
            raise DefinitionError(f"is over {MAX_LENGTH:,} characters long. Split it")
        try:
            self._regex = regress.Regex(source, flags)
        except regress.RegressError as error:
            raise DefinitionError(f"is not a JavaScript regular expression: {error}") from None
        self.source, self.flags = source, flags
        self.groups = sum(bool(part[1]) for part in _PARTS.finditer(source))

    def start(self, text: str) -> int | None:
        """Return where the first match begins, in UTF-8 bytes, or None if there is no match."""
        return None if (match := self._regex.find(text)) is None else int(match.range().start)

    def capture(self, text: str) -> Groups | list[Groups]:
        """Return the groups of the first match or, with the flag g, a list of the groups of each match."""
        data = text.encode()  # regress counts in UTF-8 bytes
        captured, end = [], 0
        matches = self._regex.find_iter(text) if "g" in self.flags else [self._regex.find(text)]
        for match in matches or ():
            if match is None or ("y" in self.flags and match.range().start != end):
                break
            spans = [match.group(number + 1) for number in range(self.groups)]
            captured.append([None if span is None else data[span].decode() for span in spans])
            end = match.range().stop
        return captured if "g" in self.flags or not captured else captured[0]
