"""Spreadsheets, read as tables. The only importer of python-calamine."""
