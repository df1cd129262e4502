"""The check of each page's copy against what the live page showed."""
