"""The crawl job, which collects text in wanted languages and reads linguacrawl's configurations."""
