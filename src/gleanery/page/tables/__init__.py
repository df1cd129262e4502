"""Finding the rows and cells of a table by its headings."""
