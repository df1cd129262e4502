"""Test cases: pages that are saved in a project, with the records that they are expected to give."""
