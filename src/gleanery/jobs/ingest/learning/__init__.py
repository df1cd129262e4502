"""The writing of a region from sample pages, and its mending after a redesign."""
