"""The store never counts on bytes that a power cut could take away."""

import json
import os
import sys
from pathlib import Path

from fakeweb import until
from scraping import FAST, inputs, segments


def test_a_segment_is_synced_before_its_bytes_are_committed(web, cli, real_interpreters, monkeypatch):
    log, hooks = Path("syncs.jsonl").resolve(), Path("hooks").resolve()
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(f"import sync_log; sync_log.install({str(log)!r})")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(hooks), *sys.path]))
    monkeypatch.delenv("GLEANERY_STORE", raising=False)

    def after_a_commit(hit):
        until(lambda: ".warc.gz" in log.read_text())
        return "<h1>Moths</h1>"

    web.other = after_a_commit  # of robots.txt, so that the segment grows in more than one
    cli(*inputs(["http://a.test/"]), *FAST)

    (segment,), synced, lengths = segments(), {}, set()
    for event in map(json.loads, log.read_text().splitlines()):
        if "synced" in event:
            synced[event["synced"]] = event["size"]
        elif length := event["committed"].get(segment.name):
            assert synced.get(segment.stat().st_ino, 0) >= length, "bytes were committed before their sync"
            assert segment.parent.stat().st_ino in synced, "the segment's name was not synced"
            lengths.add(length)
    assert len(lengths) > 1
    assert max(lengths) == segment.stat().st_size
