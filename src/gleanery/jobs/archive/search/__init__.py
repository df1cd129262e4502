"""Searching the words of a version."""
