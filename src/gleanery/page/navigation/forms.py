"""What a browser requests when something on a page is clicked (WHATWG HTML, form submission)."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote_plus

import webencodings

from gleanery.model import secret_references, urls
from gleanery.model.errors import ContentError
from gleanery.model.request import digest
from gleanery.page.document import Element
from gleanery.page.navigation import postback
from gleanery.page.tree import Match, Tree, is_data, line_of

URLENCODED = "application/x-www-form-urlencoded"

_CONTROLS = "button, input, select, textarea"
_UNCHECKED = ("", "false", "no", "off")

Entries = list[tuple[str, str]]
Fill = Mapping[str, Sequence[str]]


class Click(NamedTuple):
    """What a browser would send for a click. `RequestBuilder` makes the engine's request from it."""

    url: str
    method: str = "GET"
    body: bytes = b""
    content_type: str = ""
    button: str = ""  # the name of the button that submitted a POST
    passwords: tuple[tuple[str, str], ...] = ()  # a token and the value, for each password field
    redacted: "Click | None" = None  # the same request, with references for those values


def click(tree: Tree, match: Match, fill: Fill) -> Click | None:
    """Return what a click on a link, a URL, a button or a form sends, with the fields in `fill` filled in.

    Return None if the target is disabled, or leads to no other page. Raises ContentError if only a script
    could tell where it leads.
    """
    if not isinstance(match, Element) or is_data(match):
        return _link(tree, match if isinstance(match, str) else match.text)
    target = tree.originals.get(match, match)
    if target.tag != "form":
        target = target.closest("a, area, button, input, [onclick]") or target
    if target.attr("disabled") is not None:
        return None
    if target.tag == "form":  # as with the Enter key
        return _submit(tree, target, next(filter(_is_submit_button, _controls(tree, target)), None), fill)
    if _is_submit_button(target) and (form := _owner(tree, target)):
        return _submit(tree, form, target, fill)
    if (event := postback.event(target)) and (form := _owner(tree, target) or tree.root.select_one("form")):
        return _submit(tree, form, None, {name: [value] for name, value in event.items()} | dict(fill))
    link = target.attr("href") or target.attr("src") if target.tag != "img" else None
    if link is None and target.tag == "a" and target.attr("onclick") is None:
        return None  # how pagers show that there is no next page
    if (
        link is None
        or link.strip().lower().startswith("javascript:")
        or (link == "#" and target.attr("onclick"))
    ):
        raise ContentError(
            f"the <{target.tag}> to click is not a link, form, submit button or postback. "
            "If a script handles it, give the next page a url of its own"
        )
    return _link(tree, link)


def field_names(tree: Tree, form: Element) -> set[str]:
    """Return the names of the controls that belong to a form."""
    return {name for control in _controls(tree, form) if (name := control.attr("name"))}


def urlencode(entries: Entries, encoding: str = "utf-8") -> str:
    """Return a form's entries as a browser writes them in a query string or a body."""

    def escape(text: str) -> str:
        return quote_plus(_encode(text, encoding), safe="*").replace("~", "%7E")

    return "&".join(f"{escape(name)}={escape(value)}" for name, value in entries)


def _link(tree: Tree, reference: str) -> Click | None:
    if not (reference := reference.strip()) or reference == "#":
        return None
    if (url := urls.fetchable(reference, tree.page.base, tree.page.encoding)) is None:
        raise ContentError("the link to click is not an http or https URL")
    return Click(url)


def _submit(tree: Tree, form: Element, button: Element | None, fill: Fill) -> Click:
    """Return a form's submission, with a redacted copy if a password field is filled."""
    entries = [(_crlf(name), _crlf(value)) for name, value in _entries(tree, form, button, fill)]
    submission = _submission(tree, form, button, entries)
    password_names = {
        control.attr("name") for control in _controls(tree, form) if _type(control) == "password"
    }
    passwords = []
    for index, (name, value) in enumerate(entries if password_names else ()):
        if name in password_names and value:
            passwords.append((token := secret_references.new_token(), value))
            if not secret_references.names_in(value):  # which would be redacted already
                entries[index] = name, secret_references.reference(secret_references.PASSWORD, token)
    if not passwords:
        return submission
    return submission._replace(passwords=tuple(passwords), redacted=_submission(tree, form, button, entries))


def _submission(tree: Tree, form: Element, button: Element | None, entries: Entries) -> Click:
    def setting(name: str) -> str:
        override = button.attr(f"form{name}") if button is not None else None
        return ((form.attr(name) or "") if override is None else override).strip()

    labels = (*re.split(r"[\s,]+", form.attr("accept-charset") or ""), tree.page.encoding)
    encoding = next((codec.name for codec in map(webencodings.lookup, labels) if codec), "utf-8")
    encoding = "utf-8" if encoding.startswith("utf-16") else encoding
    link = _link(tree, setting("action")) or Click(tree.page.url)
    if setting("method").lower() != "post":
        return Click(f"{link.url.partition('?')[0]}?{urlencode(entries, encoding)}")
    match setting("enctype").lower():
        case "multipart/form-data":
            body, kind = _multipart(entries, encoding)
        case "text/plain":
            body = _encode("".join(f"{name}={value}\r\n" for name, value in entries), encoding)
            kind = "text/plain"
        case _:
            body, kind = urlencode(entries, encoding).encode(), URLENCODED
    return Click(link.url, "POST", body, kind, (button.attr("name") or "") if button is not None else "")


def _entries(tree: Tree, form: Element, button: Element | None, fill: Fill) -> Iterator[tuple[str, str]]:
    """Yield a form's entries in the order of its controls. A name in `fill` that it lacks comes last."""
    unused, controls = dict(fill), _controls(tree, form)
    for control in controls:
        name = control.attr("name") or ""
        if name in fill:
            if name in unused:
                named = [other for other in controls if other.attr("name") == name]
                yield from (
                    (name, value) for given in unused.pop(name) for value in _values_to_send(named, given)
                )
        elif control == button:
            if _type(control) == "image":
                yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
            elif name:
                value = control.attr("value")
                yield name, ("Submit" if control.tag == "input" else "") if value is None else value
        elif not control.closest("fieldset[disabled], datalist") or control.closest("legend"):
            yield from Element("form", None, [copy.deepcopy(control)]).form_data()
    yield from ((name, value) for name, values in unused.items() for value in values)


def _values_to_send(controls: list[Element], given: str) -> list[str]:
    """Return what a filled field sends. An option may be given by its text, and a checkbox as true."""
    options = [option for control in controls for option in control.select("option")]
    if all(option.field_value != given for option in options):
        for option in options:
            if line_of(option).casefold() == given.strip().casefold():
                return [str(option.field_value)]
    if _type(controls[0]) == "checkbox" and all(control.field_value != given for control in controls):
        return [] if given.lower() in _UNCHECKED else [str(controls[0].field_value)]
    return [given]


def _controls(tree: Tree, form: Element) -> list[Element]:
    return [control for control, owner in _owners(tree).items() if owner == form]


def _owner(tree: Tree, element: Element) -> Element | None:
    return _owners(tree).get(element) or element.closest("form")


def _owners(tree: Tree) -> dict[Element, Element | None]:
    """Return the form that each control of the page belongs to."""
    if ("owners", tree.root) not in tree.memo:
        owners: dict[Element, Element | None] = {}
        forms = {form.attr("id"): form for form in reversed(tree.root.select("form[id]"))}
        # A form between a table's rows is left empty by the parser, and still owns the controls after it.
        emptied = None
        for element in tree.root.select(f"form, {_CONTROLS}"):
            if element.tag == "form":
                emptied = element if element.matches(":is(table, tbody, thead, tfoot, tr) > *") else None
            elif (named := element.attr("form")) is not None:
                owners[element] = forms.get(named)
            else:
                owners[element] = element.closest("form") or emptied
        tree.memo["owners", tree.root] = owners
    cached: dict[Element, Element | None] = tree.memo["owners", tree.root]
    return cached


def _type(control: Element) -> str:
    return (control.attr("type") or "").lower()


def _is_submit_button(control: Element) -> bool:
    if control.tag == "button":
        return _type(control) not in ("button", "reset")
    return control.tag == "input" and _type(control) in ("submit", "image")


def _multipart(entries: Entries, encoding: str) -> tuple[bytes, str]:
    # The boundary is not random, so that the archive can answer the request.
    boundary = f"----gleanery{abs(digest(secret_references.to_placeholders(repr(entries)))):x}"
    escapes = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})
    parts = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name.translate(escapes)}"\r\n\r\n{value}\r\n'
        for name, value in entries
    )
    body = _encode(f"{''.join(parts)}--{boundary}--\r\n", encoding)
    return body, f"multipart/form-data; boundary={boundary}"


def _crlf(text: str) -> str:
    return re.sub(r"\r\n?|\n", "\r\n", text)


def _encode(text: str, encoding: str) -> bytes:
    text = secret_references.in_charset(text, encoding)
    return bytes(webencodings.encode(text, encoding, errors="xmlcharrefreplace"))
