"""The default extractor: a small model that tells which of a page's blocks are its main text."""
