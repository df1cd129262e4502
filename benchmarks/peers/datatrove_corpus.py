"""A corpus from a WARC file by datatrove's reader and trafilatura, as lines of JSON.

    python datatrove_corpus.py WARC OUTPUT

It tells no language, finds no author or date, and keeps no copy of a page.
"""

import sys
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.readers import WarcReader
from datatrove.pipeline.writers import JsonlWriter

if __name__ == "__main__":
    archive, output = map(Path, sys.argv[1:])
    steps = [
        WarcReader(str(archive.parent), glob_pattern=archive.name),
        # By default it drops a page that takes over a second, and paragraphs that it has seen lately.
        Trafilatura(timeout=60, deduplicate=False),
        JsonlWriter(str(output)),
    ]
    LocalPipelineExecutor(steps, logging_dir=str(output / "logs")).run()
