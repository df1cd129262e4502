"""What all jobs say alike."""

from gleanery.cli.terminal import Part, err, say
from gleanery.export.text_formats import shell
from gleanery.jobs.base import Report
from gleanery.model.progress import Progress
from gleanery.model.units import count, duration, size

MOST_LINES = 10
LONG_WAIT = 10.0


def describe(progress: Progress, unit: str = "URL", failed: str = "failed") -> list[str]:
    parts = [f"{progress.done:,} of {count(progress.total, unit)}"]
    parts += [f"{progress.failed:,} {failed}"] * bool(progress.failed)
    parts += [count(progress.requests, "request"), size(progress.bytes)]
    waiting = f"waiting {duration(progress.wait)} for {progress.waiting_for}"
    return [", ".join(parts), *[waiting] * (progress.wait > LONG_WAIT)]


def show(report: Report) -> None:
    """Print the last line of a run whose job has no report module of its own."""
    say(err, verdict(report), f"run {report.run}, in {report.output}.")


def show_some(label: str, lines: list[str], report: Report) -> None:
    for line in lines[:MOST_LINES]:
        say(err, (f"{label}: ", "red" if label == "failed" else "yellow"), line)
    if (more := len(lines) - MOST_LINES) > 0:
        say(err, f"... and {more:,} more. List them with: gleanery why {shell(report.output)}")


def verdict(report: Report) -> Part:
    return f"{report.state.capitalize()}: ", "bold green" if report.ok else "bold yellow"
