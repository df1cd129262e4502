"""Alerts by webhook or e-mail. An alert is stored first, and retried until it is delivered."""

import functools
import html
import json
import os
import re
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from gleanery.fetch import mail
from gleanery.fetch.api_client import ApiClient
from gleanery.jobs import registry
from gleanery.jobs.base import STOPPED_MATCHING
from gleanery.model import urls
from gleanery.model.errors import InputError, ServiceError
from gleanery.model.progress import REQUESTS, log
from gleanery.model.request import Json, digest
from gleanery.model.settings import user_agent
from gleanery.store import nights, runs, schedules
from gleanery.store.schedules import Alert
from gleanery.workspace.folder import Workspace

MAX_AGE = 86_400  # seconds, beyond which a run that ended raises no alert
MAX_LINES = 30
MAX_TRIES = 12  # over about three days

Channel = Callable[[Json], None]


def channels(webhook: str | None, email: str | None) -> dict[str, Channel]:
    """Return a function that sends an alert for each of --webhook and --email that is given, by name.

    Raise InputError if an address or the mail server is not valid.
    """
    senders: dict[str, Channel] = {}
    if webhook:
        if not urls.fetchable(webhook):
            raise InputError("--webhook is not a web address. It must start with https:// or http://.")
        senders["webhook"] = lambda message: _post(webhook, message)
    if email:
        if not re.fullmatch(r"[^\s@]+@[^\s@]+", email):
            raise InputError(f"--email is {email!r}. Give one address.")
        if not _is_mail_server(server := os.environ.get("GLEANERY_SMTP", "")):
            raise InputError(
                "--email needs a mail server. Set GLEANERY_SMTP, like smtp://user:password@host:587. "
                "In a password, write / as %2F, ? as %3F and # as %23."
            )
        senders["email"] = lambda message: mail.send(server, email, message["subject"], message["text"])
    return senders


def _is_mail_server(url: str) -> bool:
    try:
        parts = urlsplit(url)
        # An unescaped slash in a password would end the host, and the password would be logged as a port.
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
        return parts.scheme in ("smtp", "smtps") and bool(parts.hostname) and parts.port != 0 and is_bare
    except ValueError:
        return False


class Alerter:
    """The sender of alerts about runs that went wrong and schedules that cannot start."""

    def __init__(self, workspace: Workspace, url: str, channels: dict[str, Channel]) -> None:
        self._workspace = workspace
        self._url = url
        self._channels = channels

    def tick(self, now: float) -> None:
        """Store an alert for each new event, and send the alerts that are due."""
        store = self._workspace.store
        for key, compose in self._events(now) if self._channels else ():
            with store.read() as db:
                if schedules.has_alert(db, key):
                    continue
            message = compose()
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
            # The retry is stored first, so that only one server sends the alert.
            retry_at = now + 60 * 2**alert.tries if alert.tries < MAX_TRIES else None
            if not schedules.reschedule_alert(db, alert, retry_at):
                return
        try:
            self._channels[alert.channel](alert.message)
        except ServiceError as error:
            log.warning("an alert was not sent: %s.", error)
            return
        with self._workspace.store.write() as db:
            schedules.reschedule_alert(db, alert._replace(tries=alert.tries + 1), None)

    def _events(self, now: float) -> Iterator[tuple[str, Callable[[], Json]]]:
        """Yield a key for each event that may need an alert, and a function that composes its message."""
        with self._workspace.store.read() as db:
            ended = runs.ended_since(db, now - MAX_AGE)
            blocked = [schedule for schedule in schedules.list_all(db).values() if schedule.problems]
            stuck = [run for run in runs.unfinished(db) if run.state is runs.State.PAUSED and run.reason]
            # An ingest gets one alert, though accepting a night or deciding a match sets a new end time.
            events = [(n, "" if any(nights.counts(db, n).values()) else end) for n, end in ended.items()]
            events += [
                (run.id, f"{digest(run.reason)} {runs.counter_values(db, run.id, [REQUESTS])[REQUESTS]}")
                for run in stuck
            ]
        for number, suffix in events:
            yield f"run {number} {suffix}", functools.partial(self._run_message, number)
        for schedule in blocked:
            lines = [f"{code}: {problem}" if code else problem for code, problem in schedule.problems.items()]
            message = self._message(
                "cannot-start", f"The schedule {schedule.name} cannot start", lines, "/schedules"
            )
            yield f"schedule {schedule.name} {int(now // MAX_AGE)} {digest(repr(lines))}", message.copy

    def _run_message(self, number: int) -> Json:
        """Return the alert about a run, or an empty dict if nothing went wrong with it."""
        with self._workspace.store.read() as db:
            run = runs.get(db, number)
            job = registry.job(run.job)
            lines = list(job.problems(db, run))
        unmatched = list(job.regressions(self._workspace, run))
        title = f"Run {number} ({run.job} {run.name})"
        if run.reason.startswith(STOPPED_MATCHING):
            event, subject = "stopped-matching", f"{title}: {run.reason}"
        elif run.state is runs.State.INCOMPLETE or (run.state is runs.State.PAUSED and run.reason):
            event, subject = "incomplete", f"{title} is {run.state}: {run.reason}"
        elif unmatched:
            event, subject = "stopped-matching", f"{title}: {STOPPED_MATCHING}"
        else:
            return {}
        message = self._message(event, subject, [*lines, *unmatched], f"/runs/{number}")
        return message | {"run": number, "job": run.job}

    def _message(self, event: str, subject: str, lines: list[str], path: str) -> Json:
        shown = lines[:MAX_LINES]
        if len(lines) > MAX_LINES:
            shown.append(f"... and {len(lines) - MAX_LINES:,} more")
        text = "\n".join([subject, *shown, self._url + path])
        return {"event": event, "subject": subject, "details": shown, "url": self._url + path, "text": text}


def _post(url: str, message: Json) -> None:
    # Chat services read "text" as markup, in which these could mention people or hide a link.
    text = re.sub(r"(?<![\w/])@", "@\u200b", html.escape(message["text"], quote=False))
    service = ApiClient("the webhook", url, 1, user_agent(), None)
    reply = service.call("POST", url, json.dumps(message | {"text": text}).encode(), "application/json")
    if reply.status >= 300:
        raise service.error(f"answered {reply.status}")
