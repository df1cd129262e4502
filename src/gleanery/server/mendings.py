"""The mended definitions that a server offers, as JSON for the API. Each runs in a helper process."""

from pathlib import Path

from gleanery.jobs.ingest.corrections import find_night
from gleanery.jobs.ingest.definitions.project import REGIONS
from gleanery.jobs.ingest.learning import mend as region_mend
from gleanery.jobs.ingest.submission import Ingest
from gleanery.jobs.mending import Mending
from gleanery.jobs.scrape.learning import mend as scrape_mend
from gleanery.jobs.scrape.results import JOB
from gleanery.model.errors import InputError
from gleanery.model.request import Json
from gleanery.server import run_details
from gleanery.server.wording import without_commands
from gleanery.workspace.folder import Workspace

TIMEOUT = 300  # seconds


def of_run(folder: Path, number: int) -> list[Json]:
    """Return the mending of each of a scrape's definitions. Raise InputError for another job."""
    with Workspace(folder) as workspace:
        with workspace.store.read() as db:
            run = run_details.find(db, number)
        if run.job != JOB:
            raise InputError(
                f"run {number} is of the job {run.job}. Only a scrape or a region can be mended."
            )
        return [
            _describe(one, number, one.name, may_save=True) for one in scrape_mend.mend_run(workspace, run)
        ]


def of_region(folder: Path, code: str) -> list[Json]:
    """Return the mending of a region's last night. One of a project cannot be saved through the server."""
    with Workspace(folder) as workspace:
        with workspace.store.read() as db:
            night = find_night(db, code, None)
            stands_alone = bool(Ingest(job="ingest", regions=[code]).with_last_text(db).definition)
        (mending,) = region_mend.mend(workspace, night.region, with_values=True)
    return [_describe(mending, night.run, f"{REGIONS}/{mending.file.name}", may_save=stands_alone)]


def _describe(mending: Mending, run: int, file: str, *, may_save: bool) -> Json:
    return {
        "run": run,
        "file": file,
        "text": mending.text,
        "is_sure": mending.is_sure,
        "may_save": may_save and any(change.after for change in mending.changes),
        "changes": [
            {
                "name": change.name,
                "before": change.before,
                "after": change.after,
                "state": change.finding.state.name.lower(),
                "evidence": change.evidence,
            }
            for change in mending.changes
        ],
        "values": {name: values._asdict() for name, values in mending.values.items()},
        "notes": list(map(without_commands, mending.notes)),
    }
