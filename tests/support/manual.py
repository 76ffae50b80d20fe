"""The project's Markdown pages, and the blocks, commands, links and headings in them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for folder in (".", "docs", "firmware", "hardware", "models")
    for path in (ROOT / folder).glob("*.md")
)


def tokens(page, *types):
    parsed = MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))
    nested = (each for token in parsed for each in (token, *(token.children or ())))
    return [token for token in nested if token.type in types]


def blocks(page, *languages):
    """(language, text) of each fenced block in one of these languages."""
    return [(each.info, each.content) for each in tokens(page, "fence") if each.info in languages]


def links(page):
    found = tokens(page, "link_open", "image")
    return [token.attrs.get("href") or token.attrs["src"] for token in found]


def anchors(page):
    """The headings, as GitHub names them."""
    flow = tokens(page, "heading_open", "inline")
    titles = (flow[at + 1].content for at, each in enumerate(flow) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
