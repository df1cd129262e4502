"""The account of a region that was learned or mended, and the command to run next."""

import contextlib
import sys
from pathlib import Path

from gleanery.cli.reports import mend
from gleanery.cli.reports.field_matches import show_trial
from gleanery.cli.terminal import err, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.ingest.dry_run import DryRun
from gleanery.jobs.ingest.learning.draft_region import DraftRegion
from gleanery.jobs.ingest.learning.mend import RegionMending
from gleanery.model.progress import log
from gleanery.model.units import count


def show_learned(draft: DraftRegion, trial: DryRun, project: Path | None) -> None:
    """Print what a region finds on the sampled pages, its warnings, and how to run it."""
    say(err)
    with contextlib.redirect_stdout(sys.stderr):
        show_trial(trial)
    for warning in dict.fromkeys(draft.warnings):
        log.warning("%s", warning)
    verdict = ("Learned: ", "bold green") if draft.is_complete else ("Unsure: ", "bold yellow")
    folder = project or Path("PROJECT")
    made = "" if project else ", in a project made by gleanery new"
    say(err, verdict, f"check each field, and save the region as {folder / 'regions/NAME.yaml'}{made}. Then:")
    say(err, f"  gleanery ingest NAME --project {shell_quote(folder)}")


def show_mended(mending: RegionMending, folder: Path) -> None:
    """Print each change, the notes, and the command that applies the mended region."""
    mend.show_changes(mending)
    compared = f"{count(mending.pages, 'page')} compared"
    if not any(change.after for change in mending.changes):
        verdict = ("Nothing is broken: ", "bold green") if mending.is_sure else ("Unsure: ", "bold yellow")
        say(err, verdict, f"{compared}, and {mending.name} is printed unchanged.")
        return
    verdict = ("Mended: ", "bold green") if mending.is_sure else ("Unsure: ", "bold yellow")
    step = "Save the region" if mending.is_sure else "Check the region, and save it"
    options = f"{shell_quote(mending.name)} --project {shell_quote(mending.project)} -o {shell_quote(folder)}"
    if mending.lacks_pages:
        why = "Some pages that it needs were never fetched, so ingest again, and mend again if need be"
        command = f"gleanery ingest {options}"
    else:
        why = "Then extract the night again"
        command = f"gleanery redo {options} --{'from-run' if mending.runs[1:] else 'run'} {mending.runs[0]}"
    say(err, verdict, f"{compared}. {step} as {mending.file}. {why}:")
    say(err, f"  {command}")
