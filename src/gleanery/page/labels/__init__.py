"""Finding a value by the label that a page prints for it."""
