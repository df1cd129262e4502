"""Readers of the files, arguments and environment variables that users give."""
