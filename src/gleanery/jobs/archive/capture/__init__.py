"""The built-in archiving service, which captures resources with gleanery's engine."""
