"""These paths lead to the project's own files, since each test runs in a folder of its own."""

from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]
RELEASED = ROOT / "tests/released"
