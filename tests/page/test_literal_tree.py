import pytest

from gleanery.model.rendering_note import RenderingNote
from gleanery.page.document import Page

LITERAL = RenderingNote(literal=True).comment()


@pytest.mark.parametrize(
    "body",
    [
        '<p class="a b">One<ul><li>Größe &amp; &lt;b&gt;</li></ul>two<br></p>',
        '<a href="?a=1&amp;b=&quot;"><a href="/inner">in</a></a><form><form></form></form>',
        "<table><div>kept</div><tr><td>1</td></tr></table><td>alone</td>",
        '<p><div><svg viewBox="0 0 1 1"><svg><title>t</title></svg></svg></div><!--<b>--></p>',
        "<h1><h2><script>a<b && '</p>'</script><template><tr></tr></template></h2></h1>",
    ],
)
def test_a_rendering_keeps_its_tree(body):
    markup = f'<html lang="en"><head><title>T</title></head><body>{body}</body></html>'
    assert Page(markup).root.root.html != markup
    page = Page(f"<!DOCTYPE html>{markup}{LITERAL}".encode(), charset="utf-8")
    assert page.root.html == f"<!DOCTYPE html>{markup}"


def test_a_page_that_only_imitates_a_rendering_is_still_read():
    page = Page(f'<html><a"b c"="1">{"<b>" * 5000}text<script>{LITERAL}')
    assert page.root.text.startswith("text")


def test_a_note_cannot_end_its_comment():
    note = RenderingNote(actions="1f", shortfall="action 1 (click a --> b): é")
    page = f"<html></html>{note.comment()}"
    assert (RenderingNote.of(page.encode()), Page(page).root.text) == (note, "")
    assert RenderingNote.of("<!--gleanery {broken}-->") == RenderingNote()
