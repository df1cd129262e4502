"""Exports of ingested records: what is chosen, the tables that hold it, and their files."""
