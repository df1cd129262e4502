"""The progress and the report of any job that has no module of its own, and the parts that all jobs share."""

from gleanery.cli.terminal import Part, err, say
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.base import Report
from gleanery.model.progress import Progress
from gleanery.model.units import count, duration, size

MAX_LINES = 10
LONG_WAIT = 10.0  # seconds; a longer wait for a site is shown


def describe(progress: Progress, unit: str = "URL", failed: str = "failed") -> list[str]:
    """Return the lines that show a run's progress. `unit` and `failed` are the job's words for its counts."""
    parts = [f"{progress.done:,} of {count(progress.total, unit)}"]
    if progress.failed:
        parts.append(f"{progress.failed:,} {failed}")
    parts += [count(progress.requests, "request"), size(progress.bytes)]
    lines = [", ".join(parts)]
    if progress.wait > LONG_WAIT:
        lines.append(f"waiting {duration(progress.wait)} for {progress.waiting_for}")
    return lines


def show(report: Report) -> None:
    """Print the last line of a run whose job has no report module of its own."""
    say(err, verdict(report), f"run {report.run}, in {report.output}.")


def show_some(label: str, lines: list[str], report: Report) -> None:
    """Print the first few lines under a label, and the command that lists the rest."""
    for line in lines[:MAX_LINES]:
        say(err, (f"{label}: ", "red" if label == "failed" else "yellow"), line)
    if (more := len(lines) - MAX_LINES) > 0:
        say(err, f"... and {more:,} more. List them with: gleanery why {shell_quote(report.output)}")


def verdict(report: Report) -> Part:
    """Return the coloured start of a run's summary, such as "Done:" or "Paused:"."""
    return f"{report.state.capitalize()}: ", "bold green" if report.ok else "bold yellow"
