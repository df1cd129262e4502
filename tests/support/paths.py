"""Where the project's own files are, for tests that run in a folder of their own."""

from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]
RELEASED = ROOT / "tests/released"
