"""A refresh, which is a run that visits a finished crawl again, and the export of what it changed."""
