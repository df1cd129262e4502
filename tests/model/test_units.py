"""Numbers as people read them."""

from gleanery.model.units import count


def test_an_entitys_name_gets_its_regular_plural():
    nouns = ("entry", "day", "business", "branch", "page")
    assert [count(2, noun)[2:] for noun in nouns] == ["entries", "days", "businesses", "branches", "pages"]
    assert (count(1, "entry"), count(1200, "page")) == ("1 entry", "1,200 pages")
