"""Finding selectors in parsed pages: for lists, their columns, the next page and given values."""
