"""Making a scraperJSON definition that nobody wrote, from a URL or from examples of its values."""
