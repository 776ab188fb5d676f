"""What a reader is shown, according to real parsers."""

import re
from collections import Counter
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

# What GitHub or GitLab would turn into a mention, a reference or a link, if it stood outside code.
LIVE = re.compile(r"@\w|[#!&$%~]\d|GH-\d|://|www\.|\$|:smile:|\b[0-9a-f]{40}\b")
LOG_COMMAND = re.compile(r"^\s*::|##\[|##vso\[", re.MULTILINE)


class Rendered(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.outside_code, self._in_code = Counter(), "", "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self._in_code = tag == "code"

    def handle_endtag(self, tag):
        self._in_code = False

    def handle_comment(self, data):
        self.tags["comment"] += 1

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if self._in_code else data


def on_github(markdown):
    """Parsed by GitHub's own parser, with raw HTML let through so that any leak shows."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return Rendered(cmarkgfm.github_flavored_markdown_to_html(markdown, options))


def assert_inert(markdown, allowed_tags):
    shown = on_github(markdown)
    assert set(shown.tags) <= allowed_tags, markdown
    assert not LIVE.search(shown.outside_code), markdown
    assert not LOG_COMMAND.search(markdown), markdown
    assert not re.search(r"<!--|^/|\x1b|\u202e", markdown, re.MULTILINE), markdown
    return shown
