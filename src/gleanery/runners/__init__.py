"""Starting and supervising worker processes, on this machine or through Temporal."""
