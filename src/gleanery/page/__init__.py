"""Parsing responses and finding the values in them. Only this package imports the HTML parser."""
