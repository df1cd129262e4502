import pytest

from gleanery.jobs.scrape.actions import is_foreign, parse
from gleanery.model.actions import Action, Verb, decode, encode
from gleanery.model.errors import DefinitionError

MORE = {"css": "#more"}


def test_steps_are_parsed_and_survive_the_store():
    steps = parse([{"click": MORE, "repeat": True, "comment": "all"}, {"scroll": True}, {"wait": 1.5}])
    assert steps == (
        Action(Verb.CLICK, css="#more", repeats=1000),
        Action(Verb.SCROLL),
        Action(Verb.WAIT, seconds=1.5),
    )
    assert tuple(decode(encode(steps))) == steps


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"clik": MORE}, 'actions.1 names no action. Did you mean "click"?'),
        ({"click": "#more"}, 'actions.1.click must be like {"css": "#more"}'),
        ({"click": {"css": "//a"}}, 'For XPath, write "selector"'),
        ({"click": MORE, "wait": 1}, 'has both "click" and "wait"'),
        ({"click": MORE, "repeat": 3}, 'add "max": 20'),
        ({"click": MORE, "max": 3}, 'actions.1.max has no meaning without "repeat"'),
        ({"fill": MORE}, "needs the text to fill in"),
        ({"wait": 5000}, "seconds, not milliseconds"),
    ],
)
def test_a_mistake_has_its_place_and_its_fix(step, message):
    assert not is_foreign([step])
    with pytest.raises(DefinitionError) as error:
        parse([step])
    assert message in str(error.value)


@pytest.mark.parametrize("data", [True, None, {}, "scroll", ["scroll"], [{"type": "click", "on": "a"}]])
def test_what_was_written_for_another_tool_is_told_apart(data):
    assert is_foreign(data)
