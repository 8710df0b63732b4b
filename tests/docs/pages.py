"""The manual's pages, and the code in them."""

import re

from tests.workflow.running import CHECKOUT

PAGES = {
    str(path.relative_to(CHECKOUT)): path.read_text("utf-8")
    for pattern in ("README.md", "CONTRIBUTING.md", "config/README.md", "docs/*.md")
    for path in sorted(CHECKOUT.glob(pattern))
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def get_code_blocks(page, language):
    return [code for kind, code in BLOCK.findall(PAGES[page]) if kind == language]


def list_pages_with(language):
    return [page for page in PAGES if get_code_blocks(page, language)]


def get_prose(page):
    return BLOCK.sub("", PAGES[page])
