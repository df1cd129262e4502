"""An ingest's fetching: the requests that a region makes, and the drafts that are read from the replies."""
