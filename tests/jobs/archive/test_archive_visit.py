"""A page is captured as a visitor would use it, and its copy can be read with no script."""

import pytest
from archiving import HOME, archive, css, picture
from fakeweb import reply, text

PANELS = """<!doctype html><style>.on, .on b { color: red } b { color: black }
.fade { opacity: 0 } .fade.seen { opacity: 1 }</style>
<div role=tablist><a href=#a role=tab class=on>One</a><a href=#b role=tab><b>Two</b></a></div>
<div id=panel>First</div>
<button aria-expanded=false id=ask>How do I delete it?</button>
<details id=later><summary>Later</summary></details>
<form action=/never><button aria-expanded=false>Options</button></form><a href=/never>Read more</a>
<button aria-expanded=false onclick="fetch('/never')">Buy now</button>
<button aria-expanded=false onclick="fetch('/never', {method: 'POST'})">In den Korb</button>
<button aria-haspopup=menu aria-expanded=false onclick="fetch('/never')">Menu</button>
<button onclick="location = '/never'">See all</button><button id=more>Show more</button>
<div style="height: 100vh"></div><p class=fade>Faded <img id=lazy></p><div style="height: 100vh"></div>
<div id=box style="height: 99px; overflow: auto"><p style="height: 150px">Row 0</div><script>
const tabs = document.querySelectorAll("[role=tab]"), faded = document.querySelector(".fade");
tabs.forEach((tab, n) => tab.onclick = async () => {
  tabs.forEach(one => one.classList.toggle("on", one == tab));
  panel.textContent = n ? await (await fetch("/Second", {method: "POST"})).text() : "First";
});
ask.onclick = () => (ask.ariaExpanded = ask.ariaExpanded == "false") ?
  ask.insertAdjacentHTML("afterend", "<p id=answer>Answer</p>") : answer.remove();
later.ontoggle = () => { later.ontoggle = null; later.append("Detail") };
more.onclick = () => { more.before("Rest"); more.remove() };
new IntersectionObserver(([{isIntersecting}]) => {
  if (faded.classList.toggle("seen", isIntersecting)) lazy.src = "/red.png";
}).observe(faded);
onscroll = () => { onscroll = null;
  document.body.insertAdjacentHTML("beforeend", "<p style=position:fixed>Offer") };
box.onscroll = () => box.scrollTop + 110 > box.scrollHeight &&
  box.insertAdjacentHTML("beforeend", `<p style="height: 150px">Row ${box.children.length}`);
</script>"""

STATES = """<!doctype html><link rel=stylesheet href=a.css><x-a>Defined</x-a><x-b>Undefined</x-b>
<p id=note></p><div id=tip popover>Tip</div><canvas id=gl></canvas>
<canvas id=foreign width=40 height=30></canvas>
<iframe id=frame></iframe><a href=#end>Down</a><a href=/states#end target=other>Away</a>
<div style="height: 200vh"></div><a name=end>End</a><dialog id=consent><button>Close</button></dialog><script>
const made = new CSSStyleSheet(), border = "{ border: solid var(--width, 2px) green; border-top-width: 5px }";
made.replaceSync("x-a" + border); document.adoptedStyleSheets = [made];
document.head.appendChild(document.createElement("style")).sheet.insertRule("#note" + border);
customElements.define("x-a", class extends HTMLElement { constructor() {
  super().attachInternals().states.add("on");
  this.attachShadow({mode: "closed"}).innerHTML = "<style>:host(:state(on)) { color: green }</style><slot>";
}});
note.append(Object.assign(document.createElement("div"), {textContent: "Nested"}));
tip.popover = "manual"; consent.showModal(); tip.showPopover();
const context = gl.getContext("webgl");
context.clearColor(0, 0, 1, 1); context.clear(context.COLOR_BUFFER_BIT);
const other = Object.assign(new Image(), {src: "http://cdn.test/red.png"});
other.onload = () => foreign.getContext("2d").drawImage(other, 0, 0);
frame.contentDocument.body.textContent = "Framed";
setTimeout(() => { throw new Error("the page's own") }, 100);
</script>"""
STYLES = """:not(:defined) { visibility: hidden } p > div { color: green }
img { max-width: 9px } #gl { width: 50px }
:popover-open { color: green; margin: 0 } ::backdrop { background: none }
@media (scripting: none) { p { display: none } }"""
GREEN = "rgb(0, 128, 0)"
COLOUR = """picture => { const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(picture, -5, -5); return [...context.getImageData(0, 0, 1, 1).data] }"""


@pytest.fixture
def replayed(web, browser, cli):
    def open_copy(url):
        report = archive(f"{url}\n")
        browser.goto(f"{cli.serve('replay', 'output')[:-10]}/timegate/{url}")
        return report

    web[f"{HOME}red.png"] = web["http://cdn.test/red.png"] = picture("red")
    return open_copy


def style(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_all_that_a_visitor_can_open_is_read_and_nothing_else_is_touched(web, browser, replayed):
    web[HOME], web[f"{HOME}Second"] = PANELS, text("Second")
    report = replayed(HOME)
    assert (report.state, [check.state for check in report.checks]) == ("incomplete", ["partial"])
    (warning,) = report.warnings
    assert warning == (
        f"{HOME}: its copy may lack content: a list still grew after scrolling had loaded "
        "more of it 20 times; "
        '"In den Korb" was not opened, since it sends data to the site'
    )
    assert [path for path in web.paths() if "never" in path] == []

    def shown():
        words = ("First", "Second", "Answer", "Detail", "Rest", "Row 20", "Offer")
        return [word for word in words if word in browser.inner_text("body")]

    assert shown() == ["First", "Rest", "Row 20"]
    assert style(browser.locator(".fade"), "opacity") == "1"
    assert browser.locator("#lazy").evaluate("picture => picture.naturalWidth") == 40
    for label in ("Two", "How do I delete it?"):
        browser.get_by_label(label).click()
    browser.get_by_text("Later").click()
    assert shown() == ["Second", "Answer", "Detail", "Rest", "Row 20"]
    assert style(browser.locator("b", has_text="Two").first, "color") == "rgb(255, 0, 0)"
    browser.get_by_label("One").click()
    assert shown()[:2] == ["First", "Answer"]


def test_a_copy_keeps_what_markup_does_not_say(web, browser, replayed):
    web[f"{HOME}states"], web[f"{HOME}a.css"] = STATES, css(STYLES)
    assert replayed(f"{HOME}states").warnings == []
    assert not browser.locator("x-b").is_visible()
    for selector in ("x-a", "#note > div", "#tip"):
        assert (browser.locator(selector).is_visible(), style(browser.locator(selector), "color")) == (
            True,
            GREEN,
        )
    assert [style(browser.locator(name), "borderWidth") for name in ("x-a", "#note")] == ["5px 2px 2px"] * 2
    assert browser.locator("#gl").bounding_box()["width"] == 50
    assert browser.locator("#gl").evaluate(COLOUR) == [0, 0, 255, 255]
    assert browser.locator("#foreign").evaluate(COLOUR) == [255, 0, 0, 255]
    assert browser.frame_locator("#frame").locator("body").inner_text() == "Framed"
    assert style(browser.locator("dialog"), "position") == "fixed"
    browser.get_by_label("Close").click()
    assert not browser.locator("dialog").is_visible()
    with browser.expect_popup() as opened:
        browser.get_by_text("Away").click()
    opened.value.wait_for_url("**/states#end")
    browser.get_by_text("Down").click()
    assert browser.locator(":target").inner_text() == "End"


def test_what_a_page_could_not_load_or_keep_is_said(web, browser, replayed):
    web[f"{HOME}rest"] = reply("", 503)
    web[HOME] = """<!doctype html><button onclick="fetch('/rest')">Load more</button>
        <div id=box style="height: 200px; overflow: auto">
        <div id=rows style="height: 600px; position: relative"></div>
        </div><script>(box.onscroll = () => rows.innerHTML = [0, 1, 2]
        .map(n => n + Math.floor(box.scrollTop / 100))
        .filter(n => n < 6)
        .map(n => `<p style="position: absolute; top: ${100 * n}px">${n}`).join(""))()</script>"""
    warnings = replayed(HOME).warnings
    assert f"{HOME}: its copy may lack content: it needs {HOME}rest, which failed: HTTP 503" in warnings[0]
    assert sorted(browser.locator("p").all_inner_texts()) == list("012345")
