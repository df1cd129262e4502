"""Chromium, driven through its DevTools protocol: its processes, its windows and their requests.

Playwright would do this too, but it relays each message through Node and turns the browser's cache off, which
about doubles the cost of loading a page.
"""
