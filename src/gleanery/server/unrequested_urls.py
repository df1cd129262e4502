"""Why a run never requested a URL: a page on the way failed, or the link was not followed, or there was none.

The store holds nothing about such a URL in that run. So the answer is worked out from the path of links by
which an earlier run reached it, from the run's archived pages, and from the pages that it did not read.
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

MAX_RUNS = 30  # runs that are checked for a page that failed on the way
MAX_ANCESTORS = 500
MAX_UNREAD = 200
MAX_SAMPLED = 200  # requests of a visit, to learn which kinds of page lead to no others


class Cause(StrEnum):
    """The reason why a run has no request for a URL."""

    NOT_REACHED = "not reached"  # a page on the way to it was not read
    NOT_FOLLOWED = "not followed"  # a page that was read links to it
    NOT_SEEN = "not seen"  # no page that was searched links to it


class Unrequested(NamedTuple):
    """The explanation of why one run never requested a URL."""

    run: Run
    cause: Cause
    reason: str
    found_on: str | None = None  # the page that links to it
    stopped_at: str | None = None  # the page that was not read
    is_cut_short: bool = False  # whether some pages were not searched for a link


def explain(workspace: Workspace, db: Db, url: str, histories: Sequence[UrlHistory]) -> list[Unrequested]:
    """Explain the runs that might have met a URL and did not, newest first, given its histories.

    The list is empty for a URL that was never seen if nothing that failed could have led to it.
    """
    names = {url, urls.plain(url.partition("#")[0])}
    met = [history.entry for history in histories if history.entry.request.identity in names]
    explainer = _Explainer(workspace, db, url)
    if not histories:
        return explainer.never_met()
    if not met:
        return []
    # A trial reads only a few pages, so the way to the URL is taken from a whole run if there is one.
    last = next((entry for entry in reversed(met) if not _is_trial(explainer.run(entry.run))), met[-1])
    return explainer.met_before(last, {entry.run for entry in met})


class _Explainer:
    def __init__(self, workspace: Workspace, db: Db, url: str) -> None:
        self._workspace = workspace
        self._db = db
        self._url = url
        self.run = functools.cache(functools.partial(runs.get, db))
        self._requests_for = functools.lru_cache(maxsize=8)(functools.partial(referrers.in_run, db))

    def met_before(self, last: StoredRequest, met_in: set[int]) -> list[Unrequested]:
        """Explain the later runs of the same work that lack a URL, which the runs `met_in` requested.

        `last` is its latest request. Only the newest run has its pages searched for a link.
        """
        ancestors = self._ancestors(last)
        explanations: list[Unrequested] = []
        series = self._series(last, ancestors[-1] if ancestors else last)
        for number in [number for number in series if number > min(met_in)][:MAX_RUNS]:
            if number in met_in:
                continue
            run = self.run(number)
            counterpart = self._nearest_counterpart(number, ancestors)
            if counterpart and ending(self._db, counterpart)[0] is not State.DONE:
                reason = f"the way to it leads through {self._describe_unread(counterpart)}"
                explanations.append(
                    Unrequested(run, Cause.NOT_REACHED, reason, stopped_at=counterpart.request.url)
                )
            elif number == series[0]:
                explanations.append(
                    self._search_run(run, last, ancestors[0] if ancestors else last, counterpart)
                )
        return explanations

    def never_met(self) -> list[Unrequested]:
        """Explain a URL that no run requested, by a page that links to it or one that went unread."""
        db = self._db
        limit = link_search.MAX_PAGES + 1
        anywhere = [stored.request for stored in captures.newest(db, limit)]
        search = self._search(referrers.answered_at(db, self._url, None, limit), anywhere)
        at_site = [self.run(number) for number in sorted(referrers.runs_at(db, self._url))[-MAX_RUNS:]]
        newest = max(at_site, key=lambda run: (not _is_trial(run), run.id), default=None)
        unread = (
            self._possible_parents(referrers.unread_at(db, self._url, newest.id, MAX_UNREAD))
            if newest
            else []
        )
        explanations = []
        if search.page:
            run = self.run(search.page.run)
            explanations.append(self._linked(run, search.page, unread if run == newest else []))
        if newest and unread and not (explanations and explanations[0].run.id >= newest.id):
            explanations.insert(0, self._perhaps_behind(newest, unread, search))
        if not explanations and search.shortfall:
            reason = f"no page that was searched links to it, but {search.shortfall}"
            run = newest or runs.newest(db, 1)[0]
            explanations.append(Unrequested(run, Cause.NOT_SEEN, reason, is_cut_short=True))
        return explanations

    def _search_run(
        self, run: Run, last: StoredRequest, parent: StoredRequest, counterpart: StoredRequest | None
    ) -> Unrequested:
        """Explain a run in which no page on the earlier way to the URL is known to have failed."""
        db = self._db
        limit = link_search.MAX_PAGES + 1
        if night := self._night(run.id, last.request):
            pages = referrers.answered_in(db, run.id, night.scopes(), limit)
            unread = self._possible_parents(referrers.unread_in(db, run.id, night.scope(), MAX_UNREAD))
        else:
            pages = referrers.answered_at(db, parent.request.url, run.id, limit)
            unread = self._possible_parents(referrers.unread_at(db, parent.request.url, run.id, MAX_UNREAD))
        search = self._search([last_hop(db, counterpart).id] if counterpart else [], pages)
        if search.page:
            return self._linked(run, search.page, unread)
        if unread:
            return self._perhaps_behind(run, unread, search)
        reason = f"run {last.run} reached it from {parent.request.url}, and no page of this run led to it"
        if parent is last:
            reason = "this run did not start from it"
        if night and (reasons := night.summary.get("reasons")):
            reason += f". The night is {night.state}: {'; '.join(reasons)}"
        return Unrequested(run, Cause.NOT_SEEN, reason + _caveat(search), is_cut_short=bool(search.shortfall))

    def _linked(self, run: Run, page: StoredRequest, unread: list[StoredRequest]) -> Unrequested:
        url = page.request.url
        if page.state is not State.DONE:
            return Unrequested(
                run, Cause.NOT_REACHED, f"its link is on {self._describe_unread(page)}", url, url
            )
        verdict = registry.job(run.job).explain_unfollowed_link()
        if _is_trial(run):
            verdict = "this trial, which follows only a few links of a kind, did not follow that one"
        reason = f"{url} links to it, and {verdict}"
        if unread:
            reason += f". Another way to it may lead through {self._describe_unread(unread[0])}"
        return Unrequested(run, Cause.NOT_FOLLOWED, reason, url, unread[0].request.url if unread else None)

    def _perhaps_behind(self, run: Run, unread: list[StoredRequest], search: Search) -> Unrequested:
        reason = f"no page that was read led to it, but it may lie behind {self._describe_unread(unread[0])}"
        if len(unread) > 1:
            reason += f". At least {count(len(unread) - 1, 'other page')} went unread too"
        stopped_at = unread[0].request.url
        is_cut_short = bool(search.shortfall)
        return Unrequested(run, Cause.NOT_REACHED, reason + _caveat(search), None, stopped_at, is_cut_short)

    def _search(self, first: list[int], then: list[int]) -> Search:
        """Search the pages of two lists of requests. A list that is over the search's limit was cut short."""
        has_more = max(len(first), len(then)) > link_search.MAX_PAGES
        candidates = list(dict.fromkeys(first + then))
        return link_search.find_link(self._workspace, self._db, self._url, candidates, has_more=has_more)

    def _ancestors(self, entry: StoredRequest) -> list[StoredRequest]:
        """Return the requests that led to this one, the nearest first."""
        ancestors: list[StoredRequest] = []
        while entry.parent and len(ancestors) < MAX_ANCESTORS:
            if (parent := requests.get(self._db, entry.parent)) is None:
                break
            ancestors.append(entry := parent)
        return ancestors

    def _series(self, last: StoredRequest, root: StoredRequest) -> list[int]:
        """Return the region's nights or, for other jobs, the runs with the same start, newest first."""
        if self._night(last.run, last.request):
            return [night.run for night in reversed(nights.recent(self._db, last.request.profile, MAX_RUNS))]
        numbers = sorted(referrers.runs_with(self._db, root.request.identity), reverse=True)[:MAX_RUNS]
        return [number for number in numbers if self.run(number).job == self.run(last.run).job]

    def _nearest_counterpart(self, run: int, ancestors: list[StoredRequest]) -> StoredRequest | None:
        """Return another run's request for the last page on the way that it came to."""
        for ancestor in ancestors:
            if ancestor.request.via:  # many requests may redirect to one URL, so only its start can match
                continue
            at_url = self._requests_for(run, ancestor.request.identity)
            alike = [entry for entry in at_url if _position(entry.request) == _position(ancestor.request)]
            exact = [entry for entry in alike if entry.request.body == ancestor.request.body]
            # A form may carry a session's token, so the only request in the same place counts too.
            if counterparts := exact or (alike if len(alike) == 1 else []):
                # A page that failed in one visit may have been read in another.
                read = (entry for entry in counterparts if last_hop(self._db, entry).state is State.DONE)
                return next(read, counterparts[-1])
        return None

    def _possible_parents(self, unread: list[StoredRequest]) -> list[StoredRequest]:
        """Return the unread requests that might have led to other pages, with the failed ones first."""
        parents = []
        leaf_kinds = functools.cache(self._leaf_kinds)
        for entry in unread:
            request = entry.request
            if request.role not in (Role.PAGE, Role.RENDER):
                continue
            if night := self._night(entry.run, request):
                is_current = request.scope == night.scope()
                leads_on = is_current and request.context["page"] not in leaf_kinds(entry.run, request.scope)
            else:  # dead links and skipped ones are an ordinary part of the other jobs
                failure = entry.failure
                is_down = failure is not None and (
                    failure.transient or failure.kind is Kind.ROBOTS_UNREACHABLE
                )
                leads_on = is_down or entry.state in (State.WAITING, State.PARKED)
            if leads_on:
                parents.append(entry)
        return sorted(parents, key=lambda entry: entry.state is not State.FAILED)

    def _leaf_kinds(self, run: int, scope: str) -> set[str]:
        """Return the kinds of page that were read in a visit and led to no other, such as a person's own."""
        parents = referrers.parents_in(self._db, run, scope)
        sample = referrers.by_id(self._db, referrers.answered_in(self._db, run, [scope], MAX_SAMPLED))
        read = [entry for entry in sample if entry.state is State.DONE and not entry.location]
        leading = {entry.request.context["page"] for entry in read if entry.id in parents}
        return {TERMS} | {entry.request.context["page"] for entry in read} - leading

    def _night(self, run: int, request: Request) -> Night | None:
        return nights.get(self._db, run, request.profile) if "page" in request.context else None

    def _describe_unread(self, entry: StoredRequest) -> str:
        """Return the name of a page that was not read, and what became of it."""
        state, reason = ending(self._db, entry)
        request, context = entry.request, entry.request.context
        name = request.url
        if request.method != "GET":  # the URL alone does not tell a form's pages apart
            name = f"{request.method} {name}"
            if "page" in context:
                number = f" {context['number']}" if "number" in context else ""
                name += f" ({context['page']} page{number})"
        ending_text = "failed" if state is State.FAILED else f"is {state}"
        return f"{name}, which {ending_text}" + (f": {reason}" if reason else "")


def _position(request: Request) -> tuple[object, ...]:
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
