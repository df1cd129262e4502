"""Rewriting HTML and CSS so that an archived page can be shown safely."""
