"""Learn a region from the test's site, and mend the one in its workspace."""

from pathlib import Path

from ingesting import URL

from gleanery.jobs.ingest.learning import from_examples, from_url
from gleanery.jobs.ingest.learning.draft_region import DraftRegion
from gleanery.jobs.ingest.learning.mend import mend
from gleanery.jobs.scrape.learning.examples_file import read_examples
from gleanery.jobs.scrape.learning.sampler import Sampler
from gleanery.workspace.folder import Workspace


def learned(examples="", schema="jail"):
    with Sampler(per_minute=600_000) as sampler:
        draft = DraftRegion(schema, None, sampler)
        if examples:
            Path("x.csv").write_text(examples)
            from_examples.learn(Path("x.csv"), read_examples(Path("x.csv")), draft)
        else:
            from_url.learn(URL, draft)
        draft.finish()
    return draft


def mended(name=""):
    with Workspace(Path("output")) as workspace:
        (only,) = mend(workspace, name)
    return only


def changes(mending):
    return {change.name: (change.after, change.finding.state.value) for change in mending.changes}
