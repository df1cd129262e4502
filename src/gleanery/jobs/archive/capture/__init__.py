"""Our own archiving service."""
