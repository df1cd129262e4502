"""Finding values by XPath, CSS and regular expressions."""
