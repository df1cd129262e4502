"""A region's pages: what is requested, and what is staged from the replies."""
