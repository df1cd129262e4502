"""Mutate samples, and feed them to the parsers that we wrote. It is no part of the test suite.

    python tests/fuzz.py [SECONDS_EACH [SEED [PARSER ...]]]

An exception from outside gleanery's own tree is a fault, and so is a hang. Each is shown once, with
its shortest input. Keep that as an ordinary test.
"""

import contextlib
import faulthandler
import gzip
import json
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import zlib
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

import brotli

import gleanery
from gleanery.export import file_names
from gleanery.fetch import retry, robots
from gleanery.inputs.access import Access
from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.options_file import Options
from gleanery.inputs.text import decode
from gleanery.inputs.urllist import parse_urls
from gleanery.jobs.archive import config
from gleanery.jobs.archive.specs.from_page import spec_proxy
from gleanery.jobs.archive.specs.links import read_link
from gleanery.jobs.archive.specs.spec import Spec
from gleanery.jobs.crawl import config_loader, sitemaps
from gleanery.jobs.crawl.crawl_scope import CrawlScope
from gleanery.jobs.ingest.definitions import conversions, project, region
from gleanery.jobs.scrape import bibjson
from gleanery.model import content_encoding, cookies, urls
from gleanery.model.capture import Body, Capture, Head
from gleanery.model.errors import GleaneryError
from gleanery.model.request import Request
from gleanery.page import tdmrep
from gleanery.page.document import Page
from gleanery.page.formats import readers
from gleanery.page.labels import label_lookup
from gleanery.page.navigation import links
from gleanery.page.replay import rewrite
from gleanery.page.tables import table_lookup
from gleanery.page.text import extractors
from gleanery.warc import reader, records

ROOT, URL, HANG = Path(__file__).parent.parent, "http://a.test/b/c", 3
DEMO = ROOT / "src/gleanery/demo/inputs"
PIECES = [
    *"\0\t\n\r \"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~0²٣éİß\x85\xa0\u2028\ufeff🍐",
    *r"\0 \ud800 \U99999999 %ff &#0; &#xd800; &a *a !!set <<: null [] {} .. ~x".split(),
    *"-1 1e999 nan 0000 9999".split(),
    *("9" * 20, "9" * 5000, "a" * 300, "\r\n", ": ", "- ", "? ", "%YAML 1.3\n---\n", "\udcff"),
]
PAGE = """<!DOCTYPE html><base href=/x/><meta http-equiv=refresh content="1;url=/n"><title>T</title>
<meta name=robots content="noindex, a: b"><link rel=stylesheet href=a.css><style>a{b:url(c)}</style>
<dl><dt>Name<dd>Ob</dl><p><b>Age:</b> 3<br>Born: 1
<table><tr><th colspan=2>Name<tr><td rowspan=2>a<td>b</table>
<a href="/é?q=é#f" onclick="open('x')">x</a><img srcset="a.png 1x, b,c.png 2x" style="b:url(d)">
<iframe srcdoc="<img src=e>"></iframe><svg><use href="s.svg#i"/></svg>"""

parsers = {}


def parser(*samples):
    def register(function):
        parsers[function.__name__] = function, [s.encode() if isinstance(s, str) else s for s in samples]

    return register


def reply(content, kind=""):
    return Capture(URL, Head.of_type(kind), Body([content]), content=content)


def saved(content):
    (path := Path("file")).write_bytes(content)
    return path


@parser(
    "HTTP/1.1 302 Found\r\nSet-Cookie: a=b; Domain=a.test; Path=/; Expires=Wed, 21 Oct 2037 07:28:00 GMT\r\n"
    "Set-Cookie: c=d; Max-Age=5; Secure\r\nSet-Cookie: e; expires=21-Oct-37 07:28 +0100\r\n\r\n",
    "HTTP/1.1 301 Moved\r\nLocation: /é\r\nRetry-After: Wed, 21 Oct 2037 07:28:00 GMT\r\n"
    "Date: 2037-10-21 07:00:00\r\nRetry-After: 1.5\r\nRefresh: 1; url=/x\r\nX-Robots-Tag: a: none\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Type: text/html;\r\n charset=utf-16\r\nContent-Length: 3\r\n"
    "Content-Disposition: attachment; filename=\"a.pdf\"; filename*0*=UTF-8''%c3%a9; filename*1=.pdf\r\n\r\n",
)
def heads(content):
    capture = Capture(URL, head := Head(content))
    cookies.for_url(capture.cookies(()), URL, 0)
    retry.retry_after(capture)
    urls.fetchable(head.location, URL)
    links.refresh(page := Page("é".encode(), URL, head.mime, head.charset), head)
    links.directives(page, head, "us")
    file_names.safe_name(file_names.offered_name(capture), set())
    list(records.response(capture, ""))


@parser(
    *(
        pack(b"pear " * 99)
        for pack in (gzip.compress, zlib.compress, brotli.compress, content_encoding.zstd.compress)
    )
)
def content_codings(content):
    for name in ("gzip", "deflate", "br", "zstd"):
        with contextlib.suppress(GleaneryError):
            list(content_encoding.decode([content[:1], content[1:]], name, 10**6))


@parser(
    "User-agent: us/1\nCrawl-delay: 1.5\nDisallow: /b*c$\nAllow: /%62\nSitemap: http://a.test/s\n",
    "User-agent: *\nRequest-rate: 1/5m 0100-0200\nVisit-time: 0100-0200\nHost: a.test\nDisallow: http://a.test/\n",
)
def robots_txt(content):
    rules = robots.RobotsRules(robots.from_capture("http://a.test", reply(content), None), "us")
    rules.refusal(URL)
    assert 0 <= rules.delay <= retry.MAX_WAIT


@parser("<urlset><s:loc>/a?b&amp;c&#233;&#xe9;</loc><loc><![CDATA[/d]]></loc>", gzip.compress(URL.encode()))
def sitemap(content):
    for link in sitemaps.read(reply(content))[0]:
        if url := urls.fetchable(link, URL):
            urls.site(urls.plain(url))


@parser('[{"location": "/b/*c$", "tdm-reservation": 1}, {"location": "/é", "tdm-reservation": "0"}]')
def reservations(content):
    tdmrep.is_reserved(tdmrep.read(content), URL)


@parser(
    "@2017-10-25T12:00+01:00\ntitle=é\n- Home: <http://a.test/> x # c\ndepth=1\nprefix=doi:10.5555/a\n",
    "@2017\n" + URL,
)
def spec(content):
    found = Spec.parse(decode(content, "spec"))
    assert Spec.parse(str(found)) == found


@parser("?time=2017&spec=BYFxAcC4HpoQwHQgKYGcTQEZA", "?spec=Home%3A+http%3A%2F%2Fa.test&time=2017-01-01")
def spec_link(content):
    read_link(decode(content, "link"))


@parser(f'sep=;\nTitle;URL\n"a\nb";{URL}\n#;10.5555/é\n', f"Name,Site\nA,é.test:80/x\n<{URL}> # c\n")
def lists(content):
    for read in (lambda t: parse_urls(t, Path("a.csv"), hosts=True), lambda t: project.name_list(t, "a.csv")):
        with contextlib.suppress(GleaneryError):
            read(decode(content, "list"))


@parser("#HttpOnly_.a.test\tTRUE\t/\tFALSE\t99\ta\té\n", "*.a.test X-Key: é\n")
def secrets(content):
    (Access(cookies=saved(content)) if b"\t" in content else Access([f"@{saved(content)}"])).read()


@parser(
    "user_agent: a\nlangs_of_interest: [ca, zh-Hant]\noutput_dir: ~/o\nseed_urls: &a\n- a.test\n"
    'accepted_tlds: "cat, é"\nurl_blacklist: [\'*.é.test\', "a{1,2}(?i:b)"]\n'
    "max_size: 1.5\nprefix_filter: *a\n",
    'user_agent: "a"\nlangs_of_interest: ca\noutput_dir: "o"\nseed_urls_from_file: "~/a"\n',
    f'user_agent: a\nlangs_of_interest: ca\noutput_dir: o\nseed_urls: {URL}\ncustom_fasttext_langid: "m"\n',
)
def crawl_yaml(content):
    found = config_loader.from_options(Options(Path("crawl.yaml"), decode(content, "crawl.yaml"))).config
    json.dumps(found.settings().user_agent, ensure_ascii=False).encode()
    CrawlScope(found).refusal(URL)


@parser(
    'contact: "a@b.test"\nbase_url: http://a.test/\n'
    "archiving_services: [{service: a, match: b}]\nanalyzers: {a: b}\n"
)
def archive_yaml(content):
    config.load(saved(content), {})


@parser(
    *(f"{path.read_text()}\nlocale: en-US\nschema: licences" for path in DEMO.glob("project/regions/*")),
    """schema: licences\nlocale: "de-DE"\ntimezone: "Europe/Berlin"\nstart: 21:00\nmax_drop: 5%
terms: {url: 'http://a.test/', reviewed: 2026-01-31}\nvars: {a: b}\nlabels: {a: [b]}
entities: {licence: {fields: {x: {type: date, default: 1.2.2020}}}}
rules: [{in: licence, when: "matches(number, 'a')", set: {x: {value: "{date($today, '%Y')}"}}}]
pages: {start: {url: "{$a}", encoding: "utf-8", json: {a: [1, b]}, follow: {start: {each: {range: 1..3}}},
  record: {number: &n {css: "a", regex: {source: "(a)", flags: g}, split: {at: a, outside: ()}},
  business: {<<: *n, is: date}, status: {list: "a.txt"}}}}""",
)
def ingest_yaml(content):
    region.load(project.Project(Path(), {"regions/a.yaml": decode(content, "a.yaml"), "a.txt": "a"}), "a")


@parser(
    *(path.read_bytes() for path in DEMO.glob("scrapers/*")),
    r"""{"url": ["a"], "followables": {"f": {"css": "a[href]", "attribute": "href"}}, "elements": {
"a": {"selector": "//A[1]/@href | //o:p", "regex": {"source": "(?<n>.)(\\W)?", "flags": ["g"]},
"download": {"rename": "a"}},
"b": {"selector": "//tr", "c": {"selector": "substring(td, 1, 2)"}},
"d": {"selector": "//p", "follow": "f"}}}""",
)
def scraper_json(content):
    if isinstance(found := parse_json(decode(content, "a.json"), "a.json"), dict):
        gleanery.extract(found, PAGE, url=URL)


@parser(
    *"1/2/80 3:04 PM|/Date(86400000+0100)/|Mon, 3rd Jan 2020".split("|"),
    *"20200131|2 years 6.5 mos|($1,200.50)|1.0E7".split("|"),
)
def values(content):
    given = decode(content, "value")
    bibjson._date(given)
    for name in ("", "de-DE"):
        conventions = conversions.Conventions(ZoneInfo("America/Chicago"), conversions.locale(name), {})
        for kind in conversions.TYPES:
            try:
                conventions.read(kind, given, date(2026, 1, 31))
            except ValueError as error:  # its way to refuse, in words of our own
                if not str(error).startswith(("is ", "may ", "lies ")):
                    raise


@parser(
    '{"a b": [1, [null, true], {"é": "x"}]}',
    'Title\nId;Name\n1;"a\nb"\nTotal;\n',
    '<?xml version="1.0" encoding="utf-8"?><a:r xmlns:a="b" c="d"><e>&nbsp;<![CDATA[f]]></e></a:r>',
    "1|#||4|8|updatePanel|p|<b>é</b>|1|hiddenField|a|b|",
)
def served(content):
    tree = readers.read(Request(URL), reply(content, "text/csv"))
    label_lookup.candidates(tree, tree.root)


@parser(PAGE)
def pages(content):
    tree = readers.read(Request(URL), reply(content), "html")
    label_lookup.values_of(tree, tree.root, ["name", "age", "born"])
    table_lookup.column(tree, tree.root, ["name"])
    for link in links.links(tree.page):
        tree.page.resolve(link)
    links.refresh(tree.page, Head(b""))
    for extractor in ("builtin", "fast"):
        extractors.extract(Page(content, URL), extractor)
    Spec.parse(str(spec_proxy(URL, content.decode(errors="replace"))))
    rewrite.rewrite_html(Page(content, URL), lambda url, use: url)


@parser("@import 'a'; @namespace url(b); c{d:url( e\\29 ) image-set(\"f\" 1x) U+26 1e3px #g}/* h */")
def css(content):
    rewrite.rewrite_css(content.decode(errors="replace"), URL, lambda url, use: url).encode()


_BLOCK = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;a\r\nb\r\n0\r\n\r\n"
_RECORD = (
    f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: <{URL}>\r\nWARC-Date: 2020-01-31T00:00:00Z\r\n"
    f"Content-Length: {len(_BLOCK)}\r\n\r\n{_BLOCK}\r\n\r\n"
).encode()


@parser(
    _RECORD * 2, _RECORD.replace(b"response", b"resource\r\nContent-Type: a/b"), gzip.compress(_RECORD) * 2
)
def warc(content):
    for record in reader.scan(saved(content)):
        record.capture(None)


def mutate(chance, content):
    for _ in range(chance.choice((1, 1, 2, 3, 6))):
        spans = [word.span() for word in re.finditer(rb"\w+", content)]
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice((0, 0, 1, 1, 4, 30))
        start, end = chance.choice(spans) if spans and chance.random() < 0.5 else (start, end)
        piece = chance.choice(PIECES).encode(errors="surrogateescape")
        other = content[slice(*chance.choice(spans))] if spans else b""
        new = chance.choice((piece, piece, piece, other, b"", content[start:end] * 3, chance.randbytes(1)))
        content = content[:start] + new + content[end:]
    return content


def fuzz(function, samples, seconds, chance):
    """The number of inputs, and the shortest for each fault."""
    faults, count, end = {}, 0, time.process_time() + seconds
    while time.process_time() < end:
        content, count = mutate(chance, chance.choice(samples)), count + 1
        signal.alarm(HANG)
        faulthandler.dump_traceback_later(10 * HANG, exit=True)  # native code takes no signal
        try:
            with contextlib.suppress(GleaneryError):
                function(content)
        except BaseException as error:  # a panic in Rust is no Exception
            if isinstance(error, KeyboardInterrupt):
                raise
            frame = [one for one in traceback.extract_tb(error.__traceback__) if str(ROOT) in one.filename][
                -1
            ]
            fault = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
            faults[fault] = min(faults.get(fault, content), content, key=len)
    signal.alarm(0)
    return count, faults


def hang(*_):
    raise TimeoutError


def main(seconds="5", seed="0", *names):
    faulthandler.enable()
    signal.signal(signal.SIGALRM, hang)
    is_clean = True
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in names or parsers:
            count, faults = fuzz(*parsers[name], float(seconds), random.Random(seed))
            print(f"{name}: {count:,} inputs", flush=True)
            for fault, content in faults.items():
                print(f"  {fault}: {content!r}", flush=True)
            is_clean &= not faults
    return not is_clean


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
