"""Each job's form: the submission that its fields stand for, and the fields for a submission.

A crawl and an archive are defined by a text, so their forms have two views: fields, and that text.
"""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from gleanery.inputs.options_file import Options
from gleanery.jobs.archive.specs import links
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.scrape.learning import printing
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.model.settings import contact_in, user_agent
from gleanery.page.text import languages
from gleanery.server.drafts import region_code

Values = dict[str, str]  # the text of each field, by its name. A box that is not ticked is left out

TEXT, FIELDS = "text", "fields"  # the views


class JobForm:
    """A form whose fields are the keys of its submission."""

    job: ClassVar[str]
    labels: ClassVar[Values] = {}  # the words on the form for what a message may name
    boxes: ClassVar[tuple[str, ...]] = ()
    texts: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Values] = {}

    def order(self, values: Values) -> Json:
        """Return the submission for a filled form. Raise InputError if a field that it needs is blank."""
        given = {name: values[name] for name in self.texts if values.get(name, "").strip()}
        return {"job": self.job} | given | {name: name in values for name in self.boxes}

    def values(self, order: Json) -> Values:
        """Return the filled form for a submission."""
        given = {name: str(order[name]).removesuffix(".0") for name in self.texts if order.get(name)}
        return given | {name: "on" for name in self.boxes if order.get(name)}

    def text(self, order: Json) -> str:
        """Return the text that defines a submission's work, if it has one."""
        return ""

    def switch(self, values: Values, view: str) -> Values:
        """Return a filled form in another view. Raise InputError if that cannot show all of it."""
        return values

    def explain(self, message: str, values: Values) -> str:
        """Return a message about a submission in the words of the form."""
        for name, label in self.labels.items():
            message = re.sub(rf"(?m)^{self.job}\.{name}[\w.\[\],]*: (?:Input )?", f"{label} ", message)
        return message

    def _required(self, values: Values, name: str) -> str:
        if not (text := values.get(name, "").strip()):
            raise InputError(f"{self.labels[name]} is empty. Fill it in.")
        return text


class ScrapeForm(JobForm):
    """The form for a list of URLs, from which either the main text or a definition's columns are taken."""

    job = "scrape"
    labels: ClassVar[Values] = {
        "urls": "The list of pages",
        "definitions": "The definition",
        "per_minute": "Requests a minute",
        "max_pages": "The most pages",
    }
    boxes = ("download",)
    texts = ("per_minute", "contact", "max_pages")
    defaults: ClassVar[Values] = {"per_minute": "20", "download": "on"}

    def order(self, values: Values) -> Json:
        order = super().order(values) | {"urls": self._required(values, "urls")}
        order["headless"] = {"yes": True, "no": False}.get(values.get("headless", ""))
        return order | (
            {"definitions": values["definitions"]} if values.get("definitions", "").strip() else {}
        )

    def values(self, order: Json) -> Values:
        urls = order["urls"] if isinstance(order["urls"], str) else "\n".join(order["urls"])
        headless = {True: "yes", False: "no"}.get(order["headless"], "")
        return super().values(order) | {"urls": urls, "definitions": self.text(order), "headless": headless}

    def text(self, order: Json) -> str:
        given = order["definitions"] or ""
        if isinstance(given, str):
            return given
        texts = list(map(printing.as_text, given if isinstance(given, list) else [given]))
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"


class IngestForm(JobForm):
    """The form for some of the project's regions, or for one that is given as text."""

    job = "ingest"
    labels: ClassVar[Values] = {"region": "The region's name"}
    texts = ("definition", "deadline", "contact")

    def order(self, values: Values) -> Json:
        order = super().order(values)
        if "definition" not in order:
            return order | {"regions": values.get("regions", "").split() or values.get("region", "").split()}
        is_named_once = not values.get("region", "").strip() and values.get("name", "").strip()
        return order | {
            "regions": [region_code(values["name"]) if is_named_once else self._required(values, "region")]
        }

    def values(self, order: Json) -> Values:
        return super().values(order) | {
            "region" if order["definition"] else "regions": " ".join(order["regions"])
        }

    def text(self, order: Json) -> str:
        return str(order["definition"])


class TextForm(JobForm, ABC):
    """A form whose fields are written into one text, which the user may also edit as it is."""

    key: ClassVar[str]  # of the text, in the submission

    @abstractmethod
    def write(self, values: Values) -> str:
        """Return the text for the fields, blank as some may be."""

    @abstractmethod
    def read(self, text: str) -> Values | None:
        """Return the fields for a text, or None if it holds more than they can. Raise InputError."""

    def order(self, values: Values) -> Json:
        if values.get("view") == TEXT:
            return super().order(values) | {self.key: self._required(values, self.key)}
        self._required(values, "urls")
        return super().order(values) | {self.key: self.write(values)}

    def values(self, order: Json) -> Values:
        as_text = super().values(order) | {"view": TEXT, self.key: order[self.key]}
        try:
            return self.switch(as_text, FIELDS)
        except InputError:
            return as_text

    def text(self, order: Json) -> str:
        return str(order[self.key])

    def switch(self, values: Values, view: str) -> Values:
        if view == TEXT:
            return values | {"view": TEXT, self.key: self.write(values)}
        text = values.get(self.key, "")
        if (fields := self.read(text) if text.strip() else {}) is None:
            raise InputError("this text says more than the fields can, so it stays as text.")
        return values | fields | {"view": FIELDS}


class CrawlForm(TextForm):
    """The form for a crawl, whose text is its configuration."""

    job, key = "crawl", "config"
    labels: ClassVar[Values] = {
        "config": "The configuration",
        "urls": "The list of sites",
        "languages": "The list of languages",
        "endings": "The list of endings",
        "max_pages": "The most pages",
        "delay": "The pause",
        "contact": "Your e-mail address",
    }
    boxes = ("refresh",)
    defaults: ClassVar[Values] = {"max_pages": "1000", "delay": "3"}

    _LISTS: ClassVar[Values] = {
        "seed_urls": "urls",
        "langs_of_interest": "languages",
        "accepted_tlds": "endings",
    }
    _NUMBERS: ClassVar[Values] = {"max_pages": "max_pages", "crawl_delay": "delay"}

    def order(self, values: Values) -> Json:
        for name in ("urls", "languages", "contact") if values.get("view") != TEXT else ():
            self._required(values, name)
        return super().order(values)

    def write(self, values: Values) -> str:
        lines = [f"user_agent: {json.dumps(user_agent(values.get('contact', '').strip() or None))}"]
        for option, name in self._LISTS.items():
            parts = re.split(r"[\r\n]" if name == "urls" else r"[,;]", values.get(name, ""))
            items = [part.strip() for part in parts if part.strip()]
            if name == "languages":
                items = [languages.code_of(item) or item for item in items]
            if items or name != "endings":
                lines.append(f"{option}: {json.dumps(items, ensure_ascii=False)}")
        for option, name in self._NUMBERS.items():
            if text := values.get(name, "").strip():
                lines.append(f"{option}: {text if re.fullmatch(r'[0-9.]+', text) else json.dumps(text)}")
        return "\n".join([*lines, "min_langs_in_site: 1\n"])  # a site in any wanted language is kept

    def read(self, text: str) -> Values | None:
        options = Options(Path("the configuration"), text).values
        agent = str(options.pop("user_agent", ""))
        fields = {"contact": contact_in(agent) or ""}
        for option, name in self._LISTS.items():
            items = options.pop(option, None) or []
            fields[name] = ("\n" if name == "urls" else ", ").join(
                map(str, items if isinstance(items, list) else [items])
            )
        fields |= {name: str(options.pop(option, None) or "") for option, name in self._NUMBERS.items()}
        is_own_agent = agent.startswith("gleanery/")
        return fields if is_own_agent and options == {"min_langs_in_site": "1"} else None

    def explain(self, message: str, values: Values) -> str:
        if values.get("view") == TEXT:
            return message
        names = self._LISTS | self._NUMBERS | {"user_agent": "contact"}
        place = rf"the configuration, line \d+: ({'|'.join(names)})"
        message = re.sub(place, lambda found: self.labels[names[found[1]]], message)
        return re.sub(r"the configuration, line \d+: ", "", message)


class ArchiveForm(TextForm):
    """The form for an archive, whose text is its spec."""

    job, key = "archive", "spec"
    labels: ClassVar[Values] = {"spec": "The spec", "urls": "The list of pages"}
    boxes = ("wayback", "new_run")
    texts = ("into",)

    _PROPERTIES = ("title", "author", "description", "depth")

    def write(self, values: Values) -> str:
        given = ((name, line) for name in self._PROPERTIES for line in values.get(name, "").splitlines())
        lines = [f"{name}={line.strip()}" for name, line in given if line.strip()]
        return "\n".join([*lines, *values.get("urls", "").strip().splitlines()])

    def read(self, text: str) -> Values | None:
        if links.is_url(text):
            return {"urls": text.strip()}
        spec = Spec.parse(text)
        fields = {name: "\n".join(spec.all(name)) for name in self._PROPERTIES}
        has_more = any(name.lower() not in fields for name, _ in spec.properties) or spec.timestamp
        if has_more or any("\n" in fields[name] for name in fields if name != "author"):
            return None
        return fields | {"urls": "\n".join(map(str, spec.resources))}

    def explain(self, message: str, values: Values) -> str:
        return (
            message
            if values.get("view") == TEXT
            else re.sub(r"the spec(, line \d+)?:", "A line of the pages:", message)
        )


FORMS = {form.job: form for form in (ScrapeForm(), CrawlForm(), IngestForm(), ArchiveForm())}
