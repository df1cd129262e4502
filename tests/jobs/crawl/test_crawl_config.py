from pathlib import Path

import pytest
from crawling import write_model

from gleanery import InputError
from gleanery.jobs.crawl.config_loader import load
from gleanery.jobs.crawl.crawl_scope import CrawlScope

BASE = "user_agent: owlbot/1.0\noutput_dir: out\nseed_urls: ['http://www.a.test']\n"
CATALAN = "langs_of_interest: [ca]\n"


def read(text, encoding="utf-8"):
    Path("crawl.yaml").write_text(text, encoding)
    return load(Path("crawl.yaml"))


def test_linguacrawls_defaults():
    config = read(BASE + "langs_of_interest: [es, ca]").config
    numbers = (
        "crawl_delay",
        "max_jobs",
        "max_attempts",
        "scout_steps",
        "min_langs_in_site",
        "max_folder_tree_depth",
    )
    assert [getattr(config, name) for name in numbers] == [3, 1, 3, 200, 2, 20]
    assert (config.min_percent_mandatory_lang, config.resume_crawling, config.accepted_content) == (
        10,
        False,
        "(text/html)",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configuration_as_people_type_it(encoding):
    Path("seeds.csv").write_text("Name;URL\r\nOne;www.b.test\r\nTwo;https://c.test/x\r\n")
    text = "Langs_Of_Interest: [no, CAT, ger, iw, zh-TW, zh_Hant]\r\n"
    text += "accepted_tlds: .NO, *.co.uk\r\nresume_crawling: yes\r\n"
    text += "verbose: no\r\ncrawl_delay: 0.5\r\nmandatory_lang:\r\n"
    text += "prefix_filter: 'mailto:'\r\nseed_urls_from_file: seeds.csv\r\n"
    _, config, _, warnings = read(BASE + text, encoding)
    assert config.langs_of_interest == ["no", "ca", "de", "he", "zh", "zh-Hant"]
    assert (config.accepted_tlds, config.prefix_filter) == (["no", "co.uk"], ["mailto:"])
    assert (config.resume_crawling, config.verbose, config.crawl_delay, config.mandatory_lang) == (
        True,
        False,
        0.5,
        None,
    )
    assert config.seed_urls == ["http://www.b.test/", "https://c.test/x"]
    assert warnings == ["crawl.yaml, line 3: seed_urls is not used, since seed_urls_from_file is set."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "crawl.yaml: langs_of_interest is missing"),
        (CATALAN + "crawl_dealy: 1", 'line 5: crawl_dealy is not an option. Did you mean "crawl_delay"?'),
        (CATALAN + "crawl_delay: 3s", "line 5: crawl_delay must be a number"),
        (CATALAN + "crawl_delay: -1", "line 5: crawl_delay must be greater than or equal to 0"),
        (CATALAN + "verbose: perhaps", "line 5: verbose must be true or false"),
        (CATALAN + "output_dir: again", "line 5: output_dir is set on line 2 too"),
        (CATALAN + "url_blacklist:\n- google\n- '(a'", "line 7: url_blacklist has '(a', which is no regular"),
        (CATALAN + "accepted_tlds:\n\t- cat", "line 6: is not valid YAML: tabs cannot indent"),
        (CATALAN + "accepted_content: text/xml", "line 5: accepted_content admits no type"),
        ("langs_of_interest: [sr-Latn]", "which CLD2 cannot recognise"),
        (CATALAN + "mandatory_lang: es", "line 5: mandatory_lang is es, so no site could be kept"),
        (CATALAN + "seed_urls_from_file: nowhere.txt", "line 5: seed_urls_from_file names nowhere.txt"),
        (CATALAN + "custom_fasttext_langid: crawl.yaml", "is not a fastText model"),
        (CATALAN + "url_blacklist: &a [*a]", "line 5: url_blacklist is nested over 30 deep"),
        ("langs_of_interest: [ca\nverbose: true", "line 5: is not valid YAML"),
        (
            "langs_of_interest:\n- ca\n- ast",
            "line 6: langs_of_interest has 'ast', which CLD2 cannot recognise",
        ),
        ("langs_of_interest: [Catalan]", "The code of Catalan is ca."),
        ("langs_of_interest: [cat_Latn]", "Without a script, as ca, it is known."),
        (CATALAN + "url_blacklist:\n- a\n- \u201cb\u201d", "line 7: url_blacklist has curly quotes"),
    ],
)
def test_a_mistake_gets_file_line_and_fix(text, message):
    with pytest.raises(InputError) as caught:
        read(BASE + text)
    assert message in str(caught.value)


def test_lists_without_brackets():
    lists = "seed_urls: http://a.test/x,y,https://b.test/, c.test\nurl_blacklist: google,x.com, ads\n"
    config = read(CATALAN + "user_agent: owlbot\noutput_dir: out\n" + lists).config
    assert config.seed_urls == ["http://a.test/x,y", "https://b.test/", "http://c.test/"]
    assert config.url_blacklist == ["google", "x.com", "ads"]
    assert read(BASE + CATALAN + "url_blacklist: /a{1,2}/").config.url_blacklist == ["/a{1,2}/"]


def test_a_rule_that_no_site_could_meet_is_lowered():
    assert read(BASE + CATALAN).config.min_langs_in_site == 1
    _, config, _, warnings = read(BASE + CATALAN + "min_langs_in_site: 2")
    assert (config.min_langs_in_site, "is taken as 1" in warnings[0]) == (1, True)


def test_a_models_labels_decide_what_can_be_asked_for():
    write_model(
        "model.bin", {"a": "ast_Latn", "b": "nob_Latn", "c": "cmn_Hani", "d": "srp_Cyrl", "e": "srp_Latn"}
    )
    model = BASE + "custom_fasttext_langid: model.bin\n"
    codes = read(model + "langs_of_interest: [ast, no, zh, sr-Cyrl]").languages.codes
    assert codes == {
        "ast_Latn": "ast",
        "nob_Latn": "no",
        "cmn_Hani": "zh",
        "srp_Cyrl": "sr-Cyrl",
        "srp_Latn": "sr",
    }
    with pytest.raises(InputError, match="which the model does not know"):
        read(model + CATALAN)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://shop.a.test/about-google", ""),
        ("http://b.co.uk/1/1/1/1/", ""),
        ("http://notgoogle.uk/", ""),
        ("http://b.test/", "outside accepted_tlds"),
        ("http://mail.google.uk/", "url_blacklist has 'google'"),
        ("http://b.uk/print/1", "url_blacklist has '/print/'"),
        ("http://xn--catal-vqa.uk/", "url_blacklist"),
        ("http://my.blog.uk/a", "url_blacklist"),
        ("http://b.uk/tmp", "prefix_filter"),
        ("http://b.uk/?next=http://b.uk/tmp", ""),
        ("http://b.uk/a/b/c/d/e/f/g", "max_folder_tree_depth"),
        ("http://b.uk/x/x/x/x/", "a trap"),
        ("http://b.uk/x/x/x/x/print/", "url_blacklist has '/print/'"),
        ("http://b.uk/photo.JPG", ""),
    ],
)
def test_bounds(url, reason):
    rules = "accepted_tlds: [uk]\nurl_blacklist: ['yahoo, google', /print/, català, '*.blog.uk/*']\n"
    rules += "prefix_filter: ['http://b.uk/tmp']\n"
    refusal = CrawlScope(read(BASE + CATALAN + rules + "max_folder_tree_depth: 5").config).refusal(url)
    assert (reason in refusal, bool(refusal)) == (True, bool(reason))


def test_links_into_one_folder_are_each_judged_by_their_own_name_and_home():
    refusal = CrawlScope(read(BASE + CATALAN + "url_blacklist: [/print]").config).refusal
    links = [("a", "b.test"), ("print", "b.test"), ("a?n=/x/x/x/x/", "b.test"), ("a", ""), ("a", "b.test")]
    refused = [bool(refusal(f"http://b.test/docs/{name}", home)) for name, home in links]
    assert refused == [False, True, False, True, False]


def test_check_and_crawl_refuse_before_any_request(web, cli):
    read(BASE + CATALAN)
    assert "A crawl for ca from 1 seed" in cli("check", "crawl.yaml").stdout
    Path("crawl.yaml").write_text(BASE + "langs_of_intrest: [ca]\nmax_jobs: many")
    for command in ("check", "crawl"):
        assert len(cli(command, "crawl.yaml", status=2).stderr.splitlines()) == 3
    assert not web.hits
    assert not Path("out").exists()
