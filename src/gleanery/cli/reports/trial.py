"""The table of what each field matched when a region was tried."""

from gleanery.cli.screen import Part, out, say, table
from gleanery.jobs.ingest.trial import Trial
from gleanery.model.units import count


def show_trial(trial: Trial) -> None:
    rows: list[list[Part]] = []
    for label, tried in trial.fields.items():
        style = "" if 0 < tried.matched == tried.looked else "yellow" if tried.matched else "red"
        value = trial.values.get(label)
        shown = (_short(tried.text), "") if tried.matched else (tried.hint, "dim")
        rows.append(
            [
                label,
                (f"{tried.matched:,} of {tried.looked:,}", style),
                shown,
                "" if value is None else _short(value),
            ]
        )
    rows += (
        [label, "", ("(worked out)", "dim"), _short(value)]
        for label, value in trial.values.items()
        if label not in trial.fields
    )
    table(out, ["field", "matched", "first text", "value"], rows, right=[1])
    for problem in trial.problems:
        say(out, ("problem: ", "red"), f"{problem}.")
    say(out, f"{count(trial.records, 'record')} from {count(trial.pages, 'page')}.")


def _short(value: object) -> str:
    return text if len(text := str(value)) <= 60 else f"{text[:59]}…"
