"""A reader who follows a link arrives somewhere."""

from urllib.parse import unquote, urlsplit

import pytest

from support.manual import PAGES, ROOT, anchors, links


def targets(page):
    """(link, file, heading) of each link that stays within the project."""
    for link in links(page):
        if not (parts := urlsplit(link)).scheme:
            file = (ROOT / page).parent / unquote(parts.path) if parts.path else ROOT / page
            yield link, file.resolve(), parts.fragment


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_its_heading(page):
    broken = [
        link
        for link, file, heading in targets(page)
        if not file.exists() or (heading and heading not in anchors(file))
    ]
    assert not broken


def test_every_page_is_linked_from_another():
    linked = {file for page in PAGES for _, file, _ in targets(page) if file != ROOT / page}
    assert [page for page in PAGES if (ROOT / page).resolve() not in linked] in ([], ["README.md"])
