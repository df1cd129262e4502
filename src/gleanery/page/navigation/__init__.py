"""Where a page leads: its links, its forms and its next page, and the requests for them."""
