"""The loader of scraperJSON definitions, which checks and compiles them. `schema.json` has their shape."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from gleanery.inputs.dicts import as_yaml
from gleanery.inputs.jsonfile import read_json
from gleanery.inputs.suggestions import suggest
from gleanery.jobs.scrape import actions
from gleanery.jobs.scrape.actions import COMMENT
from gleanery.model import urls
from gleanery.model.actions import Action
from gleanery.model.errors import DefinitionError, InputError
from gleanery.model.request import Json
from gleanery.page.selectors.data import DataSelector
from gleanery.page.selectors.extractor import Extractor
from gleanery.page.selectors.regex import Regex
from gleanery.page.selectors.selector import CssSelector, Selector, XPathSelector

MAX_DEPTH = 10
SCHEMA = Path(__file__).with_name("schema.json")

_ROOT_KEYS = tuple("url elements followables rows next login headless actions name generic doi".split())
_SELECTORS: dict[str, type[Selector]] = {"selector": XPathSelector, "css": CssSelector, "data": DataSelector}
_ELEMENT_KEYS = (*_SELECTORS, "attribute", "regex", "download", "follow", "elements", "name")
_SPECIAL_ATTRIBUTES = {name.lower(): name for name in ("text", "html", "innerText")}

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Element:
    """One named thing that a definition extracts, follows or downloads."""

    name: str
    extractor: Extractor | None  # None if the element only groups its children, or has a fault
    fault: str = ""  # what is wrong with its selector
    download: bool = False
    rename: str = ""
    follow: str = ""  # the element whose links lead to the pages that this one is read from
    children: tuple["Element", ...] = ()
    is_shown: bool = True  # False for a followable, which is left out of the results


class Variable(NamedTuple):
    """The name of an environment variable that holds a secret."""

    name: str


@dataclass(frozen=True, slots=True)
class Login:
    """The form by which a definition signs in, and what it fills in there."""

    url: str
    fill: dict[str, str | Variable]
    form: Selector | None  # None leaves it to be found by its fields
    expect: Selector | None  # what only a signed-in visitor is shown

    @property
    def site(self) -> str:
        """The only site to which its secrets may go."""
        return urls.site(self.url)

    @property
    def variables(self) -> list[str]:
        """The names of the environment variables that it needs."""
        return [value.name for value in self.fill.values() if isinstance(value, Variable)]


@dataclass(slots=True)
class Definition:
    """A compiled definition, with the JSON that it was made from."""

    name: str
    data: Json
    patterns: list[Regex] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    rows: Selector | None = None
    next: Selector | None = None
    reads_data: bool = False  # whether any selector is a path into data
    login: Login | None = None
    headless: bool = False
    actions: tuple[Action, ...] = ()
    action_fault: str = ""  # what is wrong with its actions, none of which is then run
    faults: list[str] = field(
        default_factory=list
    )  # broken selectors, each of which leaves its element empty
    notes: list[str] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return parse, (self.data, self.name)

    def fit(self, url: str) -> tuple[bool, int] | None:
        """Return a score of how specifically the definition targets a URL, or None if it does not."""
        return max(filter(None, (_fit(pattern, url) for pattern in self.patterns)), default=None)


def choose(definitions: Iterable[Definition], url: str) -> Definition | None:
    """Return the definition that matches a URL most specifically, the first of equals, or None."""
    fitting = [(fit, definition) for definition in definitions if (fit := definition.fit(url))]
    return max(fitting, key=lambda pair: pair[0])[1] if fitting else None


def _fit(pattern: Regex, url: str) -> tuple[bool, int] | None:
    if (start := pattern.start(url)) is None:
        return None
    # "?q=journal.example" only mentions a journal.
    in_a_value = re.search(r"[?&][^&=]*=[^&]*$", url[:start]) is not None
    literal = re.sub(r"\\.|\[[^\]]*\]|\{[^}]*\}", "", pattern.source)
    return not in_a_value, sum(map(str.isalnum, literal))


def load(sources: Source | Iterable[Source]) -> list[Definition]:
    """Return the definitions in files, folders or parsed JSON. One DefinitionError lists all broken ones."""
    inputs: list[Path | Mapping[str, Any]] = []
    for given in [sources] if isinstance(sources, str | os.PathLike | Mapping) else sources:
        inputs += [given] if isinstance(given, Mapping) else _files(Path(given))
    definitions: dict[str, Definition] = {}
    errors = []
    for number, source in enumerate(inputs, 1):
        name = source.name if isinstance(source, Path) else f"definition {number}"
        name = f"{name} ({number})" if name in definitions else name
        try:
            definitions[name] = (
                parse(read_json(source), name, str(source))
                if isinstance(source, Path)
                else parse(json.loads(as_yaml(source, name)), name)
            )
        except InputError as error:
            errors.append(str(error))
    if errors or not definitions:
        raise DefinitionError("\n".join(errors) or "no definition was given.")
    return list(definitions.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(p for p in path.glob("[!.]*") if p.suffix.lower() == ".json" and not p.is_dir())
    if not files:
        raise DefinitionError(
            f"{path}: holds no .json file. Name the folder that holds the definitions themselves."
        )
    return files


def parse(data: Any, name: str, file: str = "") -> Definition:
    """Compile a definition's JSON. Raise DefinitionError, naming `file` or else `name`, for a mistake."""
    return _Parser(name, file or name).definition(data)


class _Parser:
    """Compiles one definition. Each `key` is the dotted path by which messages name a value."""

    def __init__(self, name: str, file: str) -> None:
        self._file = file
        self._result = Definition(name, {})

    def definition(self, data: Any) -> Definition:
        result = self._result
        root = self._object(data, "", _ROOT_KEYS, '{"url": "...", "elements": {...}}')
        result.data = dict(data)
        url = root.get("url")
        for source in url if isinstance(url, list) and url else [url]:
            if not isinstance(source, str) or not source:
                self._fail(
                    "url", r'must be a regular expression for the URLs to scrape, like "journal\\.example".'
                )
            result.patterns.append(self._compile("url", source, ""))
        if not isinstance(root.get("headless", False), bool):
            self._fail("headless", "must be true or false, without quotes.")
        result.headless = root.get("headless", False) or "actions" in root
        result.actions = self._actions(root["actions"]) if "actions" in root else ()
        result.login = self._login(root["login"]) if "login" in root else None
        result.rows, result.next = self._sole_selector(root, "rows"), self._sole_selector(root, "next")
        shown = self._elements(root.get("elements"), "elements", 0)
        hidden = (
            self._elements(root["followables"], "followables", 0, is_shown=False)
            if root.get("followables")
            else ()
        )
        result.elements = [*shown, *hidden]
        self._check_follows()
        return result

    def _elements(self, data: Any, key: str, depth: int, *, is_shown: bool = True) -> tuple[Element, ...]:
        if depth >= MAX_DEPTH:
            self._fail(key, f"is nested over {MAX_DEPTH} deep. Flatten it.")
        pairs = data.items() if isinstance(data, Mapping) else ()
        named = [
            (name, value) for name, value in pairs if isinstance(value, Mapping) or not COMMENT.match(name)
        ]
        if not named:
            self._fail(key, 'must name what to scrape, like {"title": {"selector": "//h1"}}.')
        return tuple(self._element(name, value, f"{key}.{name}", depth, is_shown) for name, value in named)

    def _element(self, name: str, data: Any, key: str, depth: int, is_shown: bool) -> Element:
        # As in thresher, a child may also stand directly in its parent.
        inline = {k: v for k, v in data.items() if _is_child(k, v)} if isinstance(data, Mapping) else {}
        settings = {k: v for k, v in data.items() if k not in inline} if inline else data
        spec = self._object(settings, key, _ELEMENT_KEYS, '{"selector": "//h1"}')
        children = (
            self._elements(spec["elements"], f"{key}.elements", depth + 1) if "elements" in spec else ()
        )
        children += self._elements(inline, key, depth + 1) if inline else ()
        if children and (clash := [k for k in ("attribute", "regex", "download") if spec.get(k)]):
            self._fail(
                f"{key}.{clash[0]}", "has no meaning beside nested elements. Move it into one of them."
            )
        follow = self._text(spec, key, "follow")
        if follow and depth:
            self._fail(f"{key}.follow", "cannot stand in a nested element. Move it to the outermost one.")
        download, rename = self._download(spec.get("download"), f"{key}.download")
        extractor, fault = self._extractor(spec, key, optional=bool(children))
        return Element(name, extractor, fault, download, rename, follow, children, is_shown)

    def _actions(self, data: Any) -> tuple[Action, ...]:
        if actions.is_foreign(data):
            note = 'has no step like {"click": {"css": "#more"}}. The page is rendered, and no more.'
            self._result.notes.append(self._message("actions", note))
            return ()
        try:
            return actions.parse(data)
        except DefinitionError as error:  # As with a broken selector, the rest of the definition works.
            self._result.action_fault = str(error)
            self._result.faults.append(f"{self._file}: {error}")
            return ()

    def _login(self, data: Any) -> Login:
        fields = '{"user": "ann", "password": {"env": "SITE_PASSWORD"}}'
        spec = self._object(
            data, "login", ("url", "fill", "form", "expect"), f'{{"url": "...", "fill": {fields}}}'
        )
        if (url := urls.fetchable(self._text(spec, "login", "url"))) is None:
            self._fail("login.url", 'must be the address of the form, like "https://shop.example/login".')
        given = spec.get("fill")
        fill = {
            name: value if isinstance(value, str) else self._variable(value, f"login.fill.{name}")
            for name, value in (given.items() if isinstance(given, Mapping) else ())
        }
        login = Login(url, fill, *(self._sole_selector(spec, name, "login.") for name in ("form", "expect")))
        if not login.variables:
            self._fail("login.fill", f"must take a secret from the environment, like {fields}.")
        return login

    def _variable(self, data: Any, key: str) -> Variable:
        name = self._text(
            self._object(data, key, ("env",), '"text", or {"env": "SITE_PASSWORD"}'), key, "env"
        )
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):  # It may be the secret, so it is not repeated.
            self._fail(f"{key}.env", 'must be the name of an environment variable, like "SITE_PASSWORD".')
        return Variable(name)

    def _sole_selector(self, parent: Json, name: str, prefix: str = "") -> Selector | None:
        """Return a selector such as `rows`. No result is right without it, so a fault in it is an error."""
        if name not in parent:
            return None
        key = prefix + name
        known = (*_SELECTORS, "attribute") if key == "next" else tuple(_SELECTORS)
        spec = self._object(parent[name], key, known, '{"css": ".card"} or {"selector": "//li"}')
        if spec.get("attribute", "href") != "href":
            self._fail(
                f"{key}.attribute", 'can only be "href". Select another like {"selector": "//a/@data-url"}.'
            )
        extractor, _ = self._extractor(spec, key, optional=False)
        if extractor is None:
            raise DefinitionError(self._result.faults[-1])
        return extractor.selector

    def _extractor(self, spec: Json, key: str, *, optional: bool) -> tuple[Extractor | None, str]:
        kinds = [kind for kind in _SELECTORS if self._text(spec, key, kind)]
        if len(kinds) > 1:
            self._fail(key, f'has both "{kinds[0]}" and "{kinds[1]}". Keep one.')
        if not kinds:
            if not optional:
                self._fail(key, 'needs a "selector" (XPath) or a "css" selector, or a "data" path.')
            return None, ""
        kind, source = kinds[0], spec[kinds[0]]
        self._result.reads_data |= kind == "data"
        attribute = self._text(spec, key, "attribute") or "text"
        regex = self._regex(spec["regex"], f"{key}.regex") if spec.get("regex") is not None else None
        try:
            if kind == "selector" and ">" in source and _is_css(source):
                raise DefinitionError("is a comparison in XPath, and selects nothing")
            selector = _SELECTORS[kind](source)
        except DefinitionError as error:
            fix = "Check its brackets and quotes"
            if kind == "data":
                fix = "Write keys with / between them, like offers/price"
            elif kind == "selector" and _is_css(source):
                fix = 'For CSS, write "css" in place of "selector"'
            self._result.faults.append(self._message(f"{key}.{kind}", f"{error}. {fix}."))
            return None, f"the selector {error}"
        return Extractor(selector, _SPECIAL_ATTRIBUTES.get(attribute.lower(), attribute), regex), ""

    def _regex(self, data: Any, key: str) -> Regex:
        example = '{"source": "([0-9]+)", "flags": ["g"]}'
        spec = (
            {"source": data}
            if isinstance(data, str)
            else self._object(data, key, ("source", "flags"), example)
        )
        flags = spec.get("flags", "")
        if not isinstance(flags, str | list) or not all(isinstance(flag, str) for flag in flags):
            self._fail(f"{key}.flags", 'must be a list of letters, like ["g", "i"].')
        if not (source := self._text(spec, key, "source")):
            self._fail(key, f'needs a "source", like {example}.')
        return self._compile(key, source, "".join(flags))

    def _compile(self, key: str, source: str, flags: str) -> Regex:
        if "\b" in source:
            self._fail(key, r"has \b, which JSON reads as a backspace. Write it as \\b.")
        try:
            return Regex(source, flags)
        except DefinitionError as error:
            self._fail(key, f"{error}.")

    def _download(self, data: Any, key: str) -> tuple[bool, str]:
        if data is None or isinstance(data, bool):
            return bool(data), ""
        spec = self._object(data, key, ("rename", "follow"), 'true, or {"rename": "fulltext.pdf"}')
        rename = self._text(spec, key, "rename")
        if re.search(r"[/\\]", rename) or (rename and not rename.strip(". ")):
            self._fail(f"{key}.rename", 'must be a file name without a folder, like "fulltext.pdf".')
        if "follow" in spec:
            self._result.notes.append(self._message(f"{key}.follow", "has no effect inside a download."))
        return True, rename

    def _check_follows(self) -> None:
        elements: dict[str, Element] = {}
        for element in self._result.elements:
            if elements.setdefault(element.name, element) is not element:
                self._fail(f"followables.{element.name}", "has the name of an element. Rename one of them.")
        for element in elements.values():
            key = f"{'elements' if element.is_shown else 'followables'}.{element.name}.follow"
            chain = [element.name]
            if element.follow and element.follow not in elements:
                self._fail(
                    key,
                    f'names "{element.follow}", which is not defined. {suggest(element.follow, elements)}',
                )
            if element.follow and elements[element.follow].children:
                self._fail(key, "names an element with nested ones. Name one whose value is a link.")
            while (target := elements.get(chain[-1])) and target.follow:
                if target.follow in chain:
                    self._fail(
                        key, f"leads in a circle ({' > '.join([*chain, target.follow])}). Remove one follow."
                    )
                if len(chain) > MAX_DEPTH:
                    self._fail(key, f"leads through over {MAX_DEPTH} pages. Start nearer to the last.")
                chain.append(target.follow)

    def _object(self, data: Any, key: str, known: tuple[str, ...], example: str) -> Json:
        if not isinstance(data, Mapping):
            self._fail(key, f"must be like {example}.")
        for name in data:
            if name not in known and not COMMENT.match(name):
                self._fail(f"{key}.{name}".lstrip("."), f"is not a known key. {suggest(name, known)}")
        return dict(data)

    def _text(self, spec: Json, key: str, name: str) -> str:
        if not isinstance(value := spec.get(name, ""), str):
            self._fail(f"{key}.{name}", "must be text, in double quotes.")
        return value

    def _message(self, key: str, text: str) -> str:
        return f"{self._file}: {key or 'the definition'} {text}"

    def _fail(self, key: str, text: str) -> NoReturn:
        raise DefinitionError(self._message(key, text)) from None


def _is_child(key: str, value: Any) -> bool:
    return (
        key not in ("elements", "download", "regex")
        and isinstance(value, Mapping)
        and bool({*_SELECTORS, "elements"} & value.keys())
    )


def _is_css(source: str) -> bool:
    try:
        CssSelector(source)
    except DefinitionError:
        return False
    return True
