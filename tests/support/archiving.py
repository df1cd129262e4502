"""Shortcuts for tests of archives, and a site whose page has every kind of part."""

import http.client
import io
import json
from urllib.parse import urlsplit

from fakeweb import reply
from PIL import Image

import gleanery

HOME = "http://tool.test/"


def archive(spec, **options):
    return gleanery.archive(spec, **{"per_minute": 600_000, "attempts": 1, "service_delay": 0} | options)


def picture(colour):
    Image.new("RGB", (40, 30), colour).save(file := io.BytesIO(), "PNG")
    return reply(file.getvalue(), kind="image/png")


def css(text):
    return reply(text, kind="text/css")


def svg(content):
    text = f'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="30">{content}</svg>'
    return reply(text, kind="image/svg+xml")


def as_json(data, status=200, *headers):
    return reply(json.dumps(data), status, "application/json", headers)


def rich_site(web):
    page = """<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">
        <meta charset=windows-1252><title>Tool</title><base href="/assets/">
        <link rel=stylesheet href="a.css"><link rel=preconnect href="http://spy.test/">
        <body style="font-size: 30px"><h1>smörgås</h1><table><tr><td>small in quirks mode</table>
        <img srcset="/cut/4,3,fill/hay.png 320w,/cut/8,6,fill/hay.png 640w" sizes="40px">
        <p style="background: url('http://cdn.test/blue.png?a=1&amp;b=2')">tiled
        <img src="logo.svg"><object data="logo.svg"></object><iframe src="frame.html"></iframe>
        <svg width=40 height=30><use href="icons.svg#dot"/></svg><a href="/other">Other</a>"""
    web[HOME] = reply(
        page.encode("cp1252"), kind="text/html", headers=["X-Motto: Reap \xe2\x80\x94 sow", "Set-Cookie: a=1"]
    )
    web[f"{HOME}assets/a.css"] = css('@import "deep/b.css"; /* url(no.png) */ h1::after { content: " é" }')
    web[f"{HOME}assets/deep/b.css"] = css('h1 { color: green; background: image-set("../red.png" 1x) }')
    web[f"{HOME}assets/red.png"], web["http://cdn.test/blue.png?a=1&b=2"] = picture("red"), picture("blue")
    web[f"{HOME}cut/4,3,fill/hay.png"], web[f"{HOME}cut/8,6,fill/hay.png"] = picture("gold"), picture("pink")
    web[f"{HOME}assets/logo.svg"] = svg('<rect width="40" height="30" fill="teal"/>')
    web[f"{HOME}assets/icons.svg"] = svg('<symbol id="dot"><circle cx="15" cy="15" r="12"/></symbol>')
    web[f"{HOME}assets/frame.html"] = "<meta http-equiv=refresh content='0;url=moved.html'>Moved"
    web[f"{HOME}assets/moved.html"] = "<img src=red.png> framed"


def get(url, method="GET", body=None, **headers):
    """One request to a server of ours, with no proxy and no redirect."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    connection.request(
        method, url.split(parts.netloc, 1)[1], body, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    response = connection.getresponse()
    response.content = response.read()
    response.text = response.content.decode(errors="replace")
    connection.close()
    return response
