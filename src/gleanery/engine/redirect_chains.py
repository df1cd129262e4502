"""Where a request ends up, once its redirects are followed."""

from gleanery.engine import run_status
from gleanery.model import urls
from gleanery.model.request import MAX_REDIRECTS
from gleanery.store import queues, referrers, requests, runs
from gleanery.store.database import Db
from gleanery.store.requests import State, StoredRequest


def last_hop(db: Db, entry: StoredRequest) -> StoredRequest:
    """Return the request at the end of this one's redirects, which is itself if it has none."""
    for _ in range(MAX_REDIRECTS):  # a redirect may lead back to a request that is known
        if (hop := _next_hop(db, entry)) is None:
            break
        entry = hop
    return entry


def ending(db: Db, entry: StoredRequest) -> tuple[State, str]:
    """Return a request's state and the reason for it. A redirect is done only if what it leads to is."""
    run, last = runs.get(db, entry.run), last_hop(db, entry)
    told = entry if last.state is State.DONE else last
    reason = run_status.reason(told, run, queues.get_status(db, run.id, told.queue))
    if told is not entry:
        fate = "failed" if last.state is State.FAILED else f"is {last.state}"
        reason = f"it redirects to {last.request.url}, which {fate}" + f": {reason}" * bool(reason)
    return told.state, reason


def _next_hop(db: Db, entry: StoredRequest) -> StoredRequest | None:
    if not entry.location:
        return None
    # A job may give a hop another tag or alias, and a 307 keeps the method, so its key cannot be worked out.
    names = dict.fromkeys((entry.location, urls.plain(entry.location)))
    at_target = [hop for name in names for hop in referrers.in_run(db, entry.run, name)]
    if own := next((hop for hop in at_target if hop.parent == entry.id), None):
        return own
    # The run knew the target already.
    alike = (hop for hop in at_target if hop.id != entry.id and hop.request.scope == entry.request.scope)
    return requests.redirect_target(db, entry) or next(alike, None)
