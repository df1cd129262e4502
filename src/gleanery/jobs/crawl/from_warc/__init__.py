"""A crawl that reads archives in place of the web. It lists their pages, and workers then read each."""
