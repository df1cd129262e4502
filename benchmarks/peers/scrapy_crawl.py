"""The same crawl by Scrapy, with the settings that its manual advises for many sites.

    python scrapy_crawl.py CONFIG.json [--thrifty] [--trafilatura]

For each page it follows the links, takes the main text, tells the language, and writes a gzipped WARC
record and a line of text. It syncs nothing, and its frontier is in memory. warcio compresses hard.
With --thrifty it archives as gleanery does: the body as it came, at the lowest level.
The text is Resiliparse's, or with --trafilatura that library's.
"""

import gzip
import io
import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pycld2
from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from warcio import StatusAndHeaders, WARCWriter

given = json.loads(Path(sys.argv[1]).read_text())
(folder := Path(given["output_dir"])).mkdir()
is_thrifty = "--thrifty" in sys.argv

if "--trafilatura" in sys.argv:
    import trafilatura

    def main_text(html):
        return trafilatura.extract(html, include_comments=False) or ""
else:
    from resiliparse.extract.html2text import extract_plain_text

    def main_text(html):
        return extract_plain_text(html, main_content=True)


class AsItCame:
    def process_response(self, request, response):
        request.meta["body"] = response.body
        return response


class Corpus(Spider):
    name, start_urls = "corpus", given["seed_urls"]
    allowed_domains = tuple(urlsplit(url).hostname for url in start_urls)

    def __init__(self, archive, lines):
        super().__init__()
        self.archive, self.lines = archive, lines

    def parse(self, response):
        targets = dict.fromkeys(link.split("#")[0] for link in response.xpath("//a/@href").getall())
        yield from (Request(url) for url in map(response.urljoin, targets) if url.startswith("http"))
        fields = StatusAndHeaders("200 OK", response.headers.to_unicode_dict().items(), "HTTP/1.1")
        body, buffer = response.meta["body"] if is_thrifty else response.body, io.BytesIO()
        writer = WARCWriter(buffer, gzip=not is_thrifty)
        writer.write_record(
            writer.create_warc_record(response.url, "response", io.BytesIO(body), http_headers=fields)
        )
        self.archive.write(gzip.compress(buffer.getvalue(), 1) if is_thrifty else buffer.getvalue())
        prose = main_text(response.text)
        if (code := pycld2.detect(prose)[2][0][1]) in given["langs_of_interest"]:
            self.lines.write(json.dumps([response.url, code, prose]) + "\n")


settings = {
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    "CONCURRENT_REQUESTS": 100,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "COOKIES_ENABLED": False,
    "DOWNLOADER_MIDDLEWARES": {AsItCame: 595} if is_thrifty else {},  # before the decoding
    "LOG_LEVEL": "ERROR",
    "REFERER_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "ROBOTSTXT_OBEY": True,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "TELNETCONSOLE_ENABLED": False,
}
with (folder / "all.warc.gz").open("wb") as archive, gzip.open(folder / "all.jsonl.gz", "wt", 1) as lines:
    (process := CrawlerProcess(settings)).crawl(Corpus, archive, lines)
    process.start()
