"""The schema of the newest format. `metadata` holds the tables of all these modules.

Times are Unix seconds. A column that is named after a row of another table, such as `run`, holds its key.
"""

from gleanery.store.tables import archive, frontier, ingest, output, server
from gleanery.store.tables.base import metadata

__all__ = ["archive", "frontier", "ingest", "metadata", "output", "server"]
