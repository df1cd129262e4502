"""The hosts that may only be down, though they answer: with 404 for every page, or with one notice.

That shows only in all of a host's answers together, so it is decided when the workers have left. What those
pages seemed to say is taken back, and is believed if the next refresh finds it too.
"""

import contextlib
from collections import Counter
from typing import NamedTuple

from gleanery.jobs.crawl import corpus_items, frontier_policy
from gleanery.jobs.crawl.config import EARLIER
from gleanery.jobs.crawl.refresh import known
from gleanery.jobs.crawl.refresh.known import Answer
from gleanery.model import urls
from gleanery.model.request import digest
from gleanery.store import captures, requests, revisits, runs, scopes
from gleanery.store.database import Db, batched
from gleanery.store.disk_map import DiskMap
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

MANY_PAGES = 10  # With so many that answer alike, most of a host's pages are as suspect as all of them.

_DOUBT = "that is not believed yet, since other pages of its host gave the same answer"


class _Suspect(NamedTuple):
    item: int
    url: str
    answer: Answer


def settle(workspace: Workspace, run: Run) -> None:
    """Take back the changes of each host that seems to be down, unless the last refresh did so."""
    with contextlib.closing(DiskMap()) as groups:
        with workspace.store.read() as db:
            believed = runs.largest_counters(db, run.config[EARLIER][-1], known.DOUBTED)
            doubted = runs.largest_counters(db, run.id, known.DOUBTED)  # before a budget was raised
        candidates: dict[int, str] = {}
        for item in corpus_items.stored(workspace, [run.id]):
            if known.ANSWER not in item.data or (host := urls.authority(item.data["url"])) in believed:
                continue
            answer = Answer(*item.data[known.ANSWER])
            key = digest(f"{host} {answer.now}")
            if answer.now == known.NOT_FOUND or groups.get(key):
                candidates[key] = host
            groups.put(key, _Suspect(item.id, item.data["url"], answer))
        for key, host in candidates.items():
            suspects, counter = groups.values(key), f"{known.ANSWERED}:{host}"
            with workspace.store.write() as db:
                answered = runs.counter_values(db, run.id, [counter])[counter]
                if _is_outage([one.answer for one in suspects], 0 if host in doubted else answered):
                    _take_back(db, run.id, host, suspects)


def _is_outage(alike: list[Answer], answered: int) -> bool:
    """Return whether these equal answers, of `answered` known pages in all, show that their host is down."""
    of_known = [answer for answer in alike if answer.before is not None]
    # Pages that had one text before, such as / and /index.html, change together for good reason.
    is_odd = alike[0].now == known.NOT_FOUND or len({answer.before for answer in of_known}) > 1
    is_general = len(of_known) >= answered or (len(of_known) >= MANY_PAGES and len(of_known) > answered / 2)
    return is_odd and is_general and any(answer.fate for answer in alike)


def _take_back(db: Db, run: int, host: str, suspects: list[_Suspect]) -> None:
    """Remove the items of these pages, so that the corpus has them as before and they count as unchecked."""
    for batch in batched(suspects):
        notes, notices = {}, []
        for suspect in batch:
            if entry := requests.find(db, run, frontier_policy.link(suspect.url, known.LANE)):
                notes[entry.id] = f"{entry.failure.reason if entry.failure else entry.note}; {_DOUBT}"
                notices += [entry.capture] if entry.capture and not entry.failure else []
        revisits.set_notes(db, notes)
        # A failed capture neither stands in for a later request, nor outranks the page's earlier captures.
        captures.mark_failed(db, notices, "it seems to be a notice that its site is down")
        scopes.delete_items_by_id(db, [suspect.item for suspect in batch])
    fates = Counter(suspect.answer.fate for suspect in suspects if suspect.answer.fate)
    runs.increment(db, run, {fate: -number for fate, number in fates.items()})
    runs.increment(db, run, {f"{known.DOUBTED}:{host}": len(suspects)})
