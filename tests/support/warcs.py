"""WARC records as other tools write them."""


def record(kind, url, block, number=1, *fields):
    """Return a WARC 1.0 record with wget's brackets. `number` gives its id, and the second of its date."""
    lines = [
        "WARC/1.0",
        f"WARC-Type: {kind}",
        f"WARC-Record-ID: <urn:x:{number}>",
        f"WARC-Target-URI: <{url}>",
    ]
    lines += [f"WARC-Date: 2017-09-23T14:05:{number:02}Z", *fields, f"Content-Length: {len(block)}", "", ""]
    return "\r\n".join(lines).encode() + block + b"\r\n\r\n"
