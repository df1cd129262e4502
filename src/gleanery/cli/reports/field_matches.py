"""The table of what each field matched when a region was tried."""

from gleanery.cli.terminal import Part, out, say, table
from gleanery.jobs.ingest.diagnosis import FieldMatches
from gleanery.jobs.ingest.dry_run import DryRun
from gleanery.model.units import count


def show_trial(trial: DryRun) -> None:
    """Print what each field matched, then the notes and problems, and then a summary."""
    rows: list[list[Part]] = []
    for label, tried in trial.fields.items():
        style = "" if 0 < tried.matched == tried.attempts else "yellow" if tried.matched else "red"
        value = trial.values.get(label)
        shown = (_first_text(tried), "") if tried.matched else (tried.hint, "dim")
        rows.append(
            [
                label,
                (f"{tried.matched:,} of {tried.attempts:,}", style),
                shown,
                "" if value is None else _shortened(value),
            ]
        )
    rows += (
        [label, "", ("(worked out)", "dim"), _shortened(value)]
        for label, value in trial.values.items()
        if label not in trial.fields
    )
    table(out, ["field", "matched", "first text", "value"], rows, right=[1])
    for label, tried in trial.fields.items():
        if 0 < tried.matched < tried.attempts:
            say(out, ("note: ", "cyan"), _sentence(f"where {label} first found nothing, {tried.hint}"))
    for note in trial.notes:
        say(out, ("note: ", "cyan"), _sentence(note))
    for problem in trial.problems:
        say(out, ("problem: ", "red"), f"{problem}.")
    say(out, f"{count(trial.records, 'record')} from {count(trial.pages, 'page')}.")


def _first_text(tried: FieldMatches) -> str:
    if tried.unshaped in ("", tried.text):
        return _shortened(tried.text)
    return f"{_shortened(tried.unshaped)} → {_shortened(tried.text)}"


def _sentence(text: str) -> str:
    return text if text.endswith("?") else f"{text}."


def _shortened(value: object) -> str:
    return text if len(text := str(value)) <= 60 else f"{text[:59]}…"
