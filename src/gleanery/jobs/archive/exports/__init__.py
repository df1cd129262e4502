"""The exports of a version: WACZ, a static site, citations and tables."""
