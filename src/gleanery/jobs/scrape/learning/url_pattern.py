"""The `url` of a learned definition."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit


def url_pattern(urls: Iterable[str]) -> str:
    """Return a regular expression that matches the pages on the hosts of these URLs, with or without www."""
    hosts = dict.fromkeys((urlsplit(url).hostname or "").removeprefix("www.") for url in urls)
    return "|".join(re.escape(host).replace("\\-", "-") for host in hosts)
