"""Word of what went wrong, by webhook or e-mail. An alert is stored first, and tried until it is taken."""

import html
import json
import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from gleanery.fetch import mail
from gleanery.fetch.api_client import ApiClient
from gleanery.jobs import registry
from gleanery.model import urls
from gleanery.model.errors import InputError, ServiceError
from gleanery.model.progress import REQUESTS, log
from gleanery.model.request import Json, digest
from gleanery.model.settings import user_agent
from gleanery.store import nights, runs, schedules
from gleanery.store.schedules import Alert
from gleanery.workspace.folder import Workspace

RECENT = 86_400  # what ended before this is not told
MOST_LINES = 30
MOST_TRIES = 12  # over about three days

Channel = Callable[[Json], None]


def channels(webhook: str | None, email: str | None) -> dict[str, Channel]:
    found: dict[str, Channel] = {}
    if webhook:
        if not urls.fetchable(webhook):
            raise InputError("--webhook is not a web address. It must start with https:// or http://.")
        found["webhook"] = lambda message: _post(webhook, message)
    if email:
        if not re.fullmatch(r"[^\s@]+@[^\s@]+", email):
            raise InputError(f"--email is {email!r}. Give one address.")
        if not _is_mail_server(server := os.environ.get("GLEANERY_SMTP", "")):
            raise InputError(
                "--email needs a mail server. Set GLEANERY_SMTP, like smtp://user:password@host:587. "
                "In a password, write / as %2F, ? as %3F and # as %23."
            )
        found["email"] = lambda message: mail.send(server, email, message["subject"], message["text"])
    return found


def _is_mail_server(url: str) -> bool:
    """A password's bare slash would end the host, and the start of the password would be logged as a port."""
    try:
        parts = urlsplit(url)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
        return parts.scheme in ("smtp", "smtps") and bool(parts.hostname) and parts.port != 0 and is_bare
    except ValueError:
        return False


class Alerter:
    def __init__(self, workspace: Workspace, url: str, channels: dict[str, Channel]) -> None:
        self._workspace, self._url, self._channels = workspace, url, channels

    def tick(self, now: float) -> None:
        store = self._workspace.store
        for key, tell in self._occasions(now) if self._channels else ():
            with store.read() as db:
                if schedules.has_alert(db, key):
                    continue
            message = tell()
            with store.write() as db:
                schedules.add_alerts(
                    db, [Alert(key, name, message, now if message else None) for name in self._channels]
                )
        with store.read() as db:
            due = schedules.due_alerts(db, self._channels, now)
        for alert in due:
            self._send(alert, now)

    def _send(self, alert: Alert, now: float) -> None:
        with self._workspace.store.write() as db:
            if not schedules.postpone(
                db, alert, now + 60 * 2**alert.tries if alert.tries < MOST_TRIES else None
            ):
                return
        try:
            self._channels[alert.channel](alert.message)
        except ServiceError as error:
            log.warning("an alert was not sent: %s.", error)
            return
        with self._workspace.store.write() as db:
            schedules.postpone(db, alert._replace(tries=alert.tries + 1), None)

    def _occasions(self, now: float) -> Iterator[tuple[str, Callable[[], Json]]]:
        with self._workspace.store.read() as db:
            ended, every = runs.ended_since(db, now - RECENT), schedules.every(db)
            stuck = [run for run in runs.unfinished(db) if run.state is runs.State.PAUSED and run.reason]
            # An ingest ends once, though accepting a night or settling a match concludes it again.
            moments = [(n, "" if any(nights.counts(db, n).values()) else end) for n, end in ended.items()]
            moments += [
                (run.id, f"{digest(run.reason)} {runs.totals(db, run.id, [REQUESTS])[REQUESTS]}")
                for run in stuck
            ]
        for number, moment in moments:
            yield f"run {number} {moment}", lambda number=number: self._of_run(number)  # type: ignore[misc]
        for one in (one for one in every.values() if one.problems):
            lines = [f"{code}: {problem}" if code else problem for code, problem in one.problems.items()]
            message = self._message(
                "cannot-start", f"The schedule {one.name} cannot start", lines, "/schedules"
            )
            yield f"schedule {one.name} {int(now // RECENT)} {digest(repr(lines))}", message.copy

    def _of_run(self, number: int) -> Json:
        with self._workspace.store.read() as db:
            run = runs.get(db, number)
            lines = list((job := registry.job(run.job)).problems(db, run))
        unmatched = list(job.regressions(self._workspace, run))
        about = f"Run {number} ({run.job} {run.name})"
        if run.state is runs.State.INCOMPLETE or (run.state is runs.State.PAUSED and run.reason):
            event, subject = "incomplete", f"{about} is {run.state}: {run.reason}"
        elif unmatched:
            event, subject = "stopped-matching", f"{about}: a definition has stopped matching"
        else:
            return {}
        return self._message(event, subject, [*lines, *unmatched], f"/runs/{number}") | {
            "run": number,
            "job": run.job,
        }

    def _message(self, event: str, subject: str, lines: list[str], path: str) -> Json:
        shown = [
            *lines[:MOST_LINES],
            *[f"... and {len(lines) - MOST_LINES:,} more"] * (len(lines) > MOST_LINES),
        ]
        text = "\n".join([subject, *shown, self._url + path])
        return {"event": event, "subject": subject, "details": shown, "url": self._url + path, "text": text}


def _post(url: str, message: Json) -> None:
    # Chat services read "text" as markup, in which these could mention people or hide a link.
    text = re.sub(r"(?<![\w/])@", "@\u200b", html.escape(message["text"], quote=False))
    service = ApiClient("the webhook", url, 1, user_agent(), None)
    reply = service.call("POST", url, json.dumps(message | {"text": text}).encode(), "application/json")
    if reply.status >= 300:
        raise service.error(f"answered {reply.status}")
