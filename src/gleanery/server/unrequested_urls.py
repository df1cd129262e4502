"""Why a run never requested a URL: a page on the way failed, or the link was not followed, or there was none.

The store holds nothing about such a URL in that run. So the answer is worked out from the way by which
an earlier run came to it, from the run's archived pages, and from the pages that the run did not read.
"""

import functools
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from gleanery.engine.redirect_chains import ending, last_hop
from gleanery.engine.run_status import UrlHistory
from gleanery.jobs import registry
from gleanery.jobs.ingest.fetch.terms_of_use import TERMS
from gleanery.model import urls
from gleanery.model.failure import Kind
from gleanery.model.request import Request, Role
from gleanery.model.units import count
from gleanery.server import link_search
from gleanery.server.link_search import Search
from gleanery.store import captures, nights, referrers, requests, runs
from gleanery.store.database import Db
from gleanery.store.nights import Night
from gleanery.store.requests import State, StoredRequest
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

MOST_RUNS = 30  # that are checked for a page that failed on the way
MOST_ANCESTORS = 500
MOST_UNREAD = 200
MOST_SAMPLED = 200  # of a visit's requests, from which it is learned which kinds of page lead nowhere


class Cause(StrEnum):
    NOT_REACHED = "not reached"  # a page on the way to it was not read
    NOT_FOLLOWED = "not followed"  # a page that was read links to it
    NOT_SEEN = "not seen"  # no page that was searched links to it


class Unrequested(NamedTuple):
    run: Run
    cause: Cause
    reason: str
    found_on: str | None = None  # the page that links to it
    stopped_at: str | None = None  # the page that was not read
    is_cut_short: bool = False  # whether some pages were not searched for a link


def explain(workspace: Workspace, db: Db, url: str, stories: Sequence[UrlHistory]) -> list[Unrequested]:
    """Explain the runs that might have met a URL and did not, newest first, given its stories.

    The list is empty for a URL that was never seen if nothing that failed could have led to it.
    """
    names = {url, urls.plain(url.partition("#")[0])}
    met = [story.entry for story in stories if story.entry.request.identity in names]
    inquiry = _Inquiry(workspace, db, url)
    if not stories:
        return inquiry.never_met()
    if not met:
        return []
    # A trial reads only a few pages, so the way to the URL is taken from a whole run if there is one.
    last = next((entry for entry in reversed(met) if not _is_trial(inquiry.run(entry.run))), met[-1])
    return inquiry.met_before(last, {entry.run for entry in met})


class _Inquiry:
    def __init__(self, workspace: Workspace, db: Db, url: str) -> None:
        self._workspace, self._db, self._url = workspace, db, url
        self.run = functools.cache(functools.partial(runs.get, db))
        self._requests_for = functools.lru_cache(maxsize=8)(functools.partial(referrers.in_run, db))

    def met_before(self, last: StoredRequest, met_in: set[int]) -> list[Unrequested]:
        """Explain the runs of the same work that lack the URL. Only the newest has its pages searched."""
        way, found = self._ancestors(last), list[Unrequested]()
        series = self._series(last, way[-1] if way else last)
        for number in [number for number in series if number > min(met_in)][:MOST_RUNS]:
            if number in met_in:
                continue
            run, counterpart = self.run(number), self._nearest_counterpart(number, way)
            if counterpart and ending(self._db, counterpart)[0] is not State.DONE:
                reason = f"the way to it leads through {self._fate(counterpart)}"
                found.append(Unrequested(run, Cause.NOT_REACHED, reason, stopped_at=counterpart.request.url))
            elif number == series[0]:
                found.append(self._search_run(run, last, way[0] if way else last, counterpart))
        return found

    def never_met(self) -> list[Unrequested]:
        db, most = self._db, link_search.MOST_PAGES + 1
        anywhere = [stored.request for stored in captures.newest(db, most)]
        search = self._search(referrers.answered_at(db, self._url, None, most), anywhere)
        at_site = [self.run(number) for number in sorted(referrers.runs_at(db, self._url))[-MOST_RUNS:]]
        newest = max(at_site, key=lambda run: (not _is_trial(run), run.id), default=None)
        unread = (
            self._leading_on(referrers.unread_at(db, self._url, newest.id, MOST_UNREAD)) if newest else []
        )
        found = []
        if search.page:
            run = self.run(search.page.run)
            found.append(self._linked(run, search.page, unread if run == newest else []))
        if newest and unread and not (found and found[0].run.id >= newest.id):
            found.insert(0, self._perhaps_behind(newest, unread, search))
        if not found and search.shortfall:
            reason = f"no page that was searched links to it, but {search.shortfall}"
            run = newest or runs.newest(db, 1)[0]
            found.append(Unrequested(run, Cause.NOT_SEEN, reason, is_cut_short=True))
        return found

    def _search_run(
        self, run: Run, last: StoredRequest, parent: StoredRequest, counterpart: StoredRequest | None
    ) -> Unrequested:
        """Explain a run in which no page on the earlier way to the URL is known to have failed."""
        db, most = self._db, link_search.MOST_PAGES + 1
        if night := self._night(run.id, last.request):
            pages = referrers.answered_in(db, run.id, night.scopes(), most)
            unread = self._leading_on(referrers.unread_in(db, run.id, night.scope(), MOST_UNREAD))
        else:
            pages = referrers.answered_at(db, parent.request.url, run.id, most)
            unread = self._leading_on(referrers.unread_at(db, parent.request.url, run.id, MOST_UNREAD))
        search = self._search([last_hop(db, counterpart).id] if counterpart else [], pages)
        if search.page:
            return self._linked(run, search.page, unread)
        if unread:
            return self._perhaps_behind(run, unread, search)
        reason = f"run {last.run} reached it from {parent.request.url}, and no page of this run led to it"
        if parent is last:
            reason = "this run did not start from it"
        if night and (doubts := night.summary.get("reasons")):
            reason += f". The night is {night.state}: {'; '.join(doubts)}"
        return Unrequested(run, Cause.NOT_SEEN, reason + _caveat(search), is_cut_short=bool(search.shortfall))

    def _linked(self, run: Run, page: StoredRequest, unread: list[StoredRequest]) -> Unrequested:
        url = page.request.url
        if page.state is not State.DONE:
            return Unrequested(run, Cause.NOT_REACHED, f"its link is on {self._fate(page)}", url, url)
        verdict = registry.job(run.job).explain_unfollowed_link()
        if _is_trial(run):
            verdict = "this trial, which follows only a few links of a kind, did not follow that one"
        reason = f"{url} links to it, and {verdict}"
        if unread:
            reason += f". Another way to it may lead through {self._fate(unread[0])}"
        return Unrequested(run, Cause.NOT_FOLLOWED, reason, url, unread[0].request.url if unread else None)

    def _perhaps_behind(self, run: Run, unread: list[StoredRequest], search: Search) -> Unrequested:
        reason = f"no page that was read led to it, but it may lie behind {self._fate(unread[0])}"
        if len(unread) > 1:
            reason += f". At least {count(len(unread) - 1, 'other page')} went unread too"
        stopped_at, is_cut_short = unread[0].request.url, bool(search.shortfall)
        return Unrequested(run, Cause.NOT_REACHED, reason + _caveat(search), None, stopped_at, is_cut_short)

    def _search(self, first: list[int], then: list[int]) -> Search:
        """Search the pages of two lists of requests. One that is over the search's limit is not whole."""
        has_more = max(len(first), len(then)) > link_search.MOST_PAGES
        candidates = list(dict.fromkeys(first + then))
        return link_search.find_link(self._workspace, self._db, self._url, candidates, has_more=has_more)

    def _ancestors(self, entry: StoredRequest) -> list[StoredRequest]:
        """Return the requests that led to this one, the nearest first."""
        found: list[StoredRequest] = []
        while entry.parent and len(found) < MOST_ANCESTORS:
            if (parent := requests.get(self._db, entry.parent)) is None:
                break
            found.append(entry := parent)
        return found

    def _series(self, last: StoredRequest, root: StoredRequest) -> list[int]:
        """Return the region's nights or, for other jobs, the runs with the same start, newest first."""
        if self._night(last.run, last.request):
            return [night.run for night in reversed(nights.recent(self._db, last.request.profile, MOST_RUNS))]
        numbers = sorted(referrers.runs_with(self._db, root.request.identity), reverse=True)[:MOST_RUNS]
        return [number for number in numbers if self.run(number).job == self.run(last.run).job]

    def _nearest_counterpart(self, run: int, way: list[StoredRequest]) -> StoredRequest | None:
        """Return another run's request for the last page on the way that it came to."""
        for ancestor in way:
            if ancestor.request.via:  # many requests may redirect to one URL, so they are told by their start
                continue
            at_url = self._requests_for(run, ancestor.request.identity)
            alike = [entry for entry in at_url if _place(entry.request) == _place(ancestor.request)]
            exact = [entry for entry in alike if entry.request.body == ancestor.request.body]
            # A form may carry a session's token, so the only request in the same place counts too.
            if counterparts := exact or (alike if len(alike) == 1 else []):
                # A page that failed in one visit may have been read in another.
                read = (entry for entry in counterparts if last_hop(self._db, entry).state is State.DONE)
                return next(read, counterparts[-1])
        return None

    def _leading_on(self, unread: list[StoredRequest]) -> list[StoredRequest]:
        """Return those of these requests that might have led to other pages, with the failed ones first."""
        found, last_kinds = [], functools.cache(self._last_kinds)
        for entry in unread:
            request = entry.request
            if request.role not in (Role.PAGE, Role.RENDER):
                continue
            if night := self._night(entry.run, request):
                is_current = request.scope == night.scope()
                leads_on = is_current and request.context["page"] not in last_kinds(entry.run, request.scope)
            else:  # dead links and skipped ones are an ordinary part of the other jobs
                failure = entry.failure
                is_down = failure is not None and (
                    failure.transient or failure.kind is Kind.ROBOTS_UNREACHABLE
                )
                leads_on = is_down or entry.state in (State.WAITING, State.PARKED)
            if leads_on:
                found.append(entry)
        return sorted(found, key=lambda entry: entry.state is not State.FAILED)

    def _last_kinds(self, run: int, scope: str) -> set[str]:
        """Return the kinds of page that were read in a visit and led to no other, such as a person's own."""
        parents = referrers.parents_in(self._db, run, scope)
        sample = referrers.by_id(self._db, referrers.answered_in(self._db, run, [scope], MOST_SAMPLED))
        read = [entry for entry in sample if entry.state is State.DONE and not entry.location]
        leading = {entry.request.context["page"] for entry in read if entry.id in parents}
        return {TERMS} | {entry.request.context["page"] for entry in read} - leading

    def _night(self, run: int, request: Request) -> Night | None:
        return nights.get(self._db, run, request.profile) if "page" in request.context else None

    def _fate(self, entry: StoredRequest) -> str:
        """Return the name of a page that was not read, and what became of it."""
        state, reason = ending(self._db, entry)
        request, place = entry.request, entry.request.context
        name = request.url
        if request.method != "GET":  # the URL alone does not tell a form's pages apart
            number = f" {place['number']}" if "number" in place else ""
            name = f"{request.method} {name}" + (
                f" ({place['page']} page{number})" if "page" in place else ""
            )
        fate = "failed" if state is State.FAILED else f"is {state}"
        return f"{name}, which {fate}" + (f": {reason}" if reason else "")


def _place(request: Request) -> tuple[object, ...]:
    """Return what tells a request from others to its URL, and stays the same from run to run."""
    context = request.context
    return (
        request.method,
        request.role,
        request.profile,
        request.via,
        context.get("page"),
        context.get("number"),
    )


def _is_trial(run: Run) -> bool:
    return run.job == "ingest" and bool(run.config.get("limit"))


def _caveat(search: Search) -> str:
    return f". Some page may still link to it, as {search.shortfall}" if search.shortfall else ""
