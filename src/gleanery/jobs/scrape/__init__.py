"""The scrape job, which applies scraperJSON definitions to a list of URLs."""
