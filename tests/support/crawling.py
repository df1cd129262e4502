"""Prose in three languages, and shortcuts for crawls."""

import gzip
import json
import random
import struct
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

import gleanery

# A sentence is one piece from each row.
PIECES = {
    "ca": [
        "La biblioteca del poble|El nostre ajuntament|L'escola de música|Aquesta associació|El mercat vell",
        "ha obert aquest matí|organitza cada dijous|vol preparar amb els veïns|ofereix des d'ahir",
        "una exposició sobre el riu|uns cursos gratuïts per a joves|una xerrada molt esperada|dues festes",
        "perquè tothom hi pugui anar.|amb l'ajuda dels més grans.|tot i que plou molt.|fins a l'estiu.",
    ],
    "es": [
        "La biblioteca del pueblo|Nuestro ayuntamiento|La escuela de música|Esta asociación|El mercado viejo",
        "ha abierto esta mañana|organiza cada jueves|quiere preparar con los vecinos|ofrece desde ayer",
        "una exposición sobre el río|unos cursos gratuitos para jóvenes|una charla muy esperada|dos fiestas",
        "para que todos puedan ir.|con la ayuda de los mayores.|aunque llueve mucho.|hasta el verano.",
    ],
    "en": [
        "The village library|Our town council|The music school|This association|The old market",
        "has opened this morning|holds every Thursday|wants to prepare with the neighbours|now offers",
        "an exhibition about the river|free courses for young people|a long awaited talk|two parties",
        "so that everyone can come.|with the help of the elders.|although it is raining.|until the summer.",
    ],
}


def prose(language, seed=0, sentences=8):
    chance = random.Random(f"{language} {seed}")
    return " ".join(chance.choice(row.split("|")) for _ in range(sentences) for row in PIECES[language])


def page(language, seed=0, links=(), head=""):
    return f"{head}<p>{prose(language, seed)}</p>" + "".join(f"<a href='{link}'></a>" for link in links)


def configure(*seeds, **options):
    given = {
        "user_agent": "owlbot/1.0",
        "langs_of_interest": ["ca"],
        "output_dir": "output",
        "crawl_delay": 0,
    }
    Path("crawl.yaml").write_text(json.dumps(given | {"seed_urls": seeds or ["http://a.test/"]} | options))
    return "crawl.yaml"


def crawl(*seeds, **options):
    return gleanery.crawl(configure(*seeds, **options))


def kept(report, **options):
    return sorted(document["url"].partition("://")[2] for document in report.documents(**options))


def fetched(web, host=None):
    return [path for path in web.paths(host) if path != "/.well-known/tdmrep.json"]


def archived(name):
    gzip.decompress(Path(name).read_bytes())  # a torn file raises
    with Path(name).open("rb") as file:
        responses = (record for record in ArchiveIterator(file) if record.rec_type == "response")
        return [record.rec_headers["WARC-Target-URI"] for record in responses]


def write_model(path, words):
    """A supervised fastText model in which each word points to its label."""
    labels = sorted(set(words.values()))
    entries = [*((word, 0) for word in ["</s>", *words]), *((f"__label__{label}", 1) for label in labels)]
    rows = [[0.0] * len(labels), *([50.0 * (label == own) for label in labels] for own in words.values())]
    identity = [[float(row == column) for column in labels] for row in labels]
    data = struct.pack("<ii", 793712314, 12)
    data += struct.pack("<12id", len(labels), 5, 5, 1, 5, 1, 3, 3, 0, 0, 0, 100, 1e-4)
    data += struct.pack("<iiiqq", len(entries), len(rows), len(labels), 100, -1)
    data += b"".join(name.encode() + b"\0" + struct.pack("<qb", 1, kind) for name, kind in entries)
    for matrix in (rows, identity):
        values = [value for row in matrix for value in row]
        data += struct.pack(f"<?qq{len(values)}f", False, len(matrix), len(labels), *values)
    Path(path).write_bytes(data)
