"""Everything that uses the network: HTTP, the browser and mail, with the rules for robots.txt and retries."""
