import base64
import gzip
from pathlib import Path

import pytest
from fakeweb import pdf, redirect, reply
from scraping import FAST, LINKS, definition, inputs, records, validate

from gleanery import InputError
from gleanery.inputs.access import Access


def test_secrets_go_to_their_site_and_are_written_nowhere(web, cli):
    renewed = ["Set-Cookie: session=SECRET-4; Path=/", "Set-Cookie: theme=dark"]
    web["http://www.a.test/"] = reply("<a href=/f.pdf></a>", headers=renewed)
    web["http://www.a.test/f.pdf"] = redirect("http://cdn.test/f.pdf")
    web["http://cdn.test/f.pdf"] = pdf()
    Path("cookies.txt").write_text("# Cookies\r\n#HttpOnly_.a.test\tTRUE\t/\tFALSE\t0\tsession\tSECRET-1\r\n")
    Path("headers.txt").write_text("a.test Cookie: other=SECRET-5\n")
    given = ["--cookies", "cookies.txt", "-H", "Authorization: Bearer SECRET-2", "-H", "@headers.txt"]
    given += ["--proxy", web.url.replace("//", "//me:SECRET-3@")]
    done = cli(*inputs(["http://www.a.test/"], definition(files=LINKS)), *FAST, *given)

    seen = {hit.url: (hit.headers.get("authorization"), hit.headers.get("cookie")) for hit in web.hits}
    assert seen["http://www.a.test/"] == ("Bearer SECRET-2", "session=SECRET-1; other=SECRET-5")
    assert seen["http://www.a.test/f.pdf"] == (
        "Bearer SECRET-2",
        "other=SECRET-5; session=SECRET-4; theme=dark",
    )
    assert seen["http://cdn.test/f.pdf"] == (None, None)
    encoded = base64.b64encode(b"me:SECRET-3")
    assert web.hits[0].headers["proxy-authorization"] == f"Basic {encoded.decode()}"

    files = [path for path in Path("output").rglob("*") if path.is_file()]
    written = b"".join(
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
    )
    assert b"SECRET" not in written + done.stderr.encode()
    assert encoded not in written
    page = [f["Gleanery-Redacted"] for f, _ in records() if f.get("WARC-Target-URI") == "http://www.a.test/"]
    assert page == ["set-cookie", "authorization, cookie"]
    validate()


@pytest.mark.parametrize(
    ("access", "message"),
    [
        (Access(["Authorization: SECRET"]), "several sites"),
        (Access(["SECRET"], site="a.test"), "is not a header"),
        (Access(["A: SECRET\nB: 2"], site="a.test"), "is not a header"),
        (Access(["User-Agent: SECRET"], site="a.test"), "sets User-Agent itself"),
        (Access(cookies="cookies.json"), "cookies.json, line 1: is not a cookie"),
        (Access(cookies="empty.txt"), "holds no cookie"),
        (Access(["@empty.txt"]), "holds no header"),
        (Access(proxy="me:SECRET@proxy.test"), "the proxy is not a URL"),
    ],
)
def test_a_mistake_is_named_without_its_secret(access, message):
    Path("cookies.json").write_text('[{"name": "s", "value": "SECRET"}]')
    Path("empty.txt").write_text("# Netscape HTTP Cookie File\n")
    with pytest.raises(InputError, match=message) as caught:
        access.read()
    assert "SECRET" not in str(caught.value)
