"""A page's text: what is visible, the main text, its words and its language."""
