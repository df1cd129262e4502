"""The banner which says that a page is a copy, with its date and a link to its report.

It is in a shadow root of the page's body, whose slot shows the page. So no selector of the page matches it or
counts it among the body's children, it takes no room, and it is no part of the page's text.
"""

import re
from html import unescape

from gleanery.jobs.archive.exports.templating import templates

HIDDEN = "gleanery-no-banner"  # the fragment that hides it, since CSS cannot tell that a page is in a frame

_FIRST_TAG = b'<meta charset="utf-8">'  # of every rewritten page
_SLOT = re.compile(rb' slot="([^"]+)"')
_SWITCH = f"<meta id={HIDDEN}><style>:root:has(>head>#{HIDDEN}:target){{--gleanery-banner:none}}</style>"


def add(html: bytes, url: str, time: float, report: str) -> bytes:
    """Return a rewritten page with its banner. `report` is the URL of its version's report."""
    # A child of the body that names a slot is shown only if there is one of that name.
    slots = sorted({unescape(name.decode()) for name in _SLOT.findall(html)})
    banner = templates.get_template("banner.html").render(url=url, time=time, report=report, slots=slots)
    # A browser puts what follows the page's end into its body.
    return html.replace(_FIRST_TAG, _FIRST_TAG + _SWITCH.encode(), 1) + banner.encode(errors="replace")
