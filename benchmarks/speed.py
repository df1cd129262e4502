"""gleanery beside other tools that do the same work, and beside itself.

    python benchmarks/speed.py [small] [large] [default] [scrape] [corpus] [floor] [cores] [polite] [start]

The pages are made up, unless the variable PAGES names a folder of real ones in English. For `default`, that
is a manual whose files can all be reached from its index.html. For `scrape` and `corpus`, it is any files of
HTML, which may be gzipped.
"""

import asyncio
import gzip
import io
import json
import multiprocessing
import os
import ssl
import statistics
import subprocess
import sys
import time
from pathlib import Path

import kit
import pages
import trustme
from kit import GLEANERY, PEER_PYTHON, PEERS, configure, measure, report
from warcio import StatusAndHeaders, WARCWriter

SITES = 20
REAL_PAGES = os.environ.get("PAGES") and Path(os.environ["PAGES"]).absolute()
DEFINITION = {
    "url": ".",
    "elements": {
        "title": {"selector": "//h1"},
        "author": {"selector": "//meta[@name='author']", "attribute": "content"},
        "subject": {"selector": "//meta[@name='subject']", "attribute": "content"},
        "paragraphs": {"selector": "//article/p"},
        "cited": {"selector": "//article//a", "attribute": "href"},
        "more": {"selector": "//footer/a", "attribute": "href"},
    },
}


class Web:
    """Sites with the same pages, which count how many they have served."""

    def __init__(self, bodies: dict[str, bytes], first: str, *, is_packed: bool = False) -> None:
        """`bodies` has the page at each path. With `is_packed`, they are gzipped and go over TLS."""
        self.total, self.served = SITES * len(bodies), multiprocessing.RawValue("q")
        self.seeds = [f"http{'s' * is_packed}://s{n}.test{first}" for n in range(SITES)]
        self.size = statistics.mean(map(len, bodies.values()))
        self._replies = {
            path: kit.reply(gzip.compress(body), fields="Content-Encoding: gzip\r\n")
            if is_packed
            else kit.reply(body)
            for path, body in bodies.items()
        }

    @classmethod
    def made_up(cls, count: int, *, is_large: bool = False) -> "Web":
        bodies = {f"/news/{n}": pages.page(n, count, is_large=is_large).encode() for n in range(count)}
        return cls(bodies, "/news/0", is_packed=is_large)

    @classmethod
    def of_manual(cls, folder: Path) -> "Web":
        bodies = {f"/{file.relative_to(folder)}": file.read_bytes() for file in folder.rglob("*.html")}
        return cls(bodies, "/index.html")

    def __call__(self, host: str, path: str) -> bytes:
        self.served.value += path in self._replies
        return self._replies.get(path, kit.NOT_FOUND)

    def crawl(self, *command: object, env: dict[str, str]) -> kit.Cost:
        self.served.value = 0
        cost = measure(*command, env=env)
        if not self.total <= self.served.value <= self.total + SITES:  # Scrapy fetches its seeds twice
            sys.exit(f"{command} fetched {self.served.value:,} pages of {self.total:,}.")
        return cost


def beside_scrapy(web: Web, extractor: str, peers: dict[str, list[str]]) -> None:
    """Crawl with an extractor, and with Scrapy under each description's flags. The first sets the mark."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*(f"s{n}.test" for n in range(SITES))).configure_cert(tls)
    authority.cert_pem.write_to_path("authority.pem")
    with kit.serve(web, tls) as env:
        env |= {"SSL_CERT_FILE": "authority.pem"}
        ours = web.crawl(*GLEANERY, "crawl", configure("ours", web.seeds, text_extractor=extractor), env=env)
        theirs = [
            web.crawl(
                PEER_PYTHON, PEERS / "scrapy_crawl.py", configure(f"peer{n}", web.seeds), *flags, env=env
            )
            for n, flags in enumerate(peers.values())
        ]
    check_texts(web.total, lines("ours", "*.bitextor.gz"), lines("peer0", "*.jsonl.gz"))
    ratios = (f"{cost.cpu / ours.cpu:.1f} times {name}" for name, cost in zip(peers, theirs, strict=True))
    report(
        f"{web.total:,} pages of {web.size / 1000:.0f} kB, {extractor}: {' and '.join(ratios)} "
        f"{rates(web.total, ours, theirs[0])}",
        is_met=theirs[0].cpu >= 4 * ours.cpu and ours.megabytes <= theirs[0].megabytes,
    )


def check_texts(total: int, ours: int, theirs: int) -> None:
    """Exit unless both sides kept a text of each page. A few real pages have none, or another language."""
    if min(ours, theirs) < total * (0.9 if REAL_PAGES else 1):
        sys.exit(f"Of {total:,} texts, gleanery kept {ours:,} and its peer {theirs:,}.")


def rates(total: int, ours: kit.Cost, theirs: kit.Cost) -> str:
    return (
        f"({total / ours.cpu:.0f} pages a CPU-second against {total / theirs.cpu:.0f}, "
        f"in {ours.megabytes:.0f} MB against {theirs.megabytes:.0f})"
    )


def lines(folder: str, pattern: str) -> int:
    return sum(gzip.decompress(file.read_bytes()).count(b"\n") for file in Path(folder).glob(pattern))


def small() -> None:
    beside_scrapy(Web.made_up(200), "fast", {"Scrapy": []})


def large() -> None:
    peers = {"Scrapy": [], "Scrapy with a thrifty archive": ["--thrifty"]}
    beside_scrapy(Web.made_up(60, is_large=True), "fast", peers)


def default() -> None:
    web = Web.of_manual(REAL_PAGES) if REAL_PAGES else Web.made_up(200)
    beside_scrapy(web, "builtin", {"Scrapy with trafilatura": ["--trafilatura"]})


def floor() -> None:
    with kit.serve(web := Web.made_up(200)) as env:
        ours, least = (
            1000
            * web.crawl(*command, configure("ours", web.seeds, text_extractor="fast"), env=env).cpu
            / web.total
            for command in ((*GLEANERY, "crawl"), (sys.executable, PEERS / "floor.py"))
        )
    print(
        f"A page takes {ours:.1f} ms of CPU, and {least:.1f} in a bare loop: {ours / least:.1f} times as much"
    )


def cores() -> None:
    with kit.serve(web := Web.made_up(500)) as env:
        one, two = (
            web.crawl(*GLEANERY, "crawl", configure(f"by{n}", web.seeds, max_jobs=n), env=env) for n in (1, 2)
        )
    report(f"Two processes: {one.wall / two.wall:.2f} times one", is_met=one.wall >= 1.4 * two.wall)


def polite(sites: int = 400, seconds: float = 15) -> None:
    last, counts = multiprocessing.RawArray("d", sites), multiprocessing.RawArray("d", 3)
    page = {f"/news/{n}": kit.reply(pages.page(n, 50)) for n in range(50)}

    async def site(host: str, path: str) -> bytes:
        number, now = int(host[1:-5]), time.monotonic()
        counts[0] = counts[0] or now
        counts[1] += counts[0] + 3 <= now < counts[0] + 3 + seconds
        counts[2] += now < last[number] + 1
        await asyncio.sleep(0.02)  # the delay counts from the end of a reply
        last[number] = time.monotonic()
        return page.get(path, kit.NOT_FOUND)

    config = configure("ours", [f"http://s{n}.test/news/0" for n in range(sites)], crawl_delay=1, max_jobs=2)
    with kit.serve(site) as env:
        measure(
            *GLEANERY, "crawl", config, env=env, until=lambda: 0 < counts[0] < time.monotonic() - seconds - 3
        )
    rate = counts[1] / seconds
    report(
        f"{sites} sites at one request a second: {rate:.0f} a second, {counts[2]:.0f} too soon",
        is_met=rate >= 0.9 * sites and not counts[2],
    )


def write_warc(path: str) -> int:
    """Write pages as Common Crawl does, with a hundred on each site, and return their number."""
    if REAL_PAGES:
        files = sorted(REAL_PAGES.rglob("*.htm*"))
        bodies = [
            gzip.decompress(one.read_bytes()) if one.suffix == ".gz" else one.read_bytes() for one in files
        ]
    else:
        bodies = [pages.page(n, 60, is_large=True).encode() for n in range(60)] * 50
    head = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
    fields = {"WARC-Identified-Payload-Type": "text/html"}
    with Path(path).open("wb") as file:
        writer = WARCWriter(file)
        for n, body in enumerate(bodies):
            url = f"http://s{n // 100}.test/news/{n}"
            writer.write_record(
                writer.create_warc_record(
                    url, "response", io.BytesIO(body), len(body), warc_headers_dict=fields, http_headers=head
                )
            )
    return len(bodies)


def scrape() -> None:
    total = write_warc("pages.warc.gz")
    Path("site.json").write_text(json.dumps(DEFINITION))
    ours = measure(*GLEANERY, "scrape", "--from-warc", "pages.warc.gz", "-s", "site.json", "-n", "-o", "ours")
    theirs = measure(PEER_PYTHON, PEERS / "parsel_scrape.py", "pages.warc.gz", "site.json", "theirs")
    for n in range(1, total + 1):
        one, other = (
            json.loads(Path(name, str(n), "results.json").read_text()) for name in ("ours", "theirs")
        )
        if one != other and not REAL_PAGES:  # The two parsers mend broken markup in different ways.
            sys.exit(f"The results for page {n} differ.")
    report(
        f"scrape --from-warc on {total:,} pages: {theirs.cpu / ours.cpu:.1f} times warcio with parsel "
        f"{rates(total, ours, theirs)}",
        is_met=theirs.cpu >= 2 * ours.cpu,
    )


def corpus() -> None:
    total = write_warc("pages.warc.gz")
    ours = measure(*GLEANERY, "crawl", configure("ours", []), "--from-warc", "pages.warc.gz")
    theirs = measure(PEER_PYTHON, PEERS / "datatrove_corpus.py", "pages.warc.gz", "theirs")
    exported = subprocess.check_output([*GLEANERY, "export", "ours"], env=kit.environment({}))
    check_texts(total, exported.count(b"\n"), lines("theirs", "*.jsonl.gz"))
    report(
        f"crawl --from-warc on {total:,} pages: {theirs.cpu / ours.cpu:.1f} times datatrove with trafilatura "
        f"{rates(total, ours, theirs)}",
        is_met=theirs.cpu >= 3 * ours.cpu,
    )


def start() -> None:
    def seconds(*command: str) -> float:
        began = time.monotonic()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=kit.environment({}))
        return time.monotonic() - began

    pairs = [(seconds(*GLEANERY, "--help"), seconds(sys.executable, "-c", "")) for _ in range(21)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    report(
        f"--help: {ours / bare:.1f} times bare Python ({ours * 1000:.0f} ms against {bare * 1000:.0f})",
        is_met=ours < 10 * bare,
    )


if __name__ == "__main__":
    kit.main(small, large, default, scrape, corpus, floor, cores, polite, start)
