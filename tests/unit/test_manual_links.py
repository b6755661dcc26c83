"""Relative links in the Markdown pages lead to existing files and headings."""

import re

import pytest
from support.environment import REPOSITORY_ROOT

PAGE_PATHS = sorted([*REPOSITORY_ROOT.glob("*.md"), *REPOSITORY_ROOT.glob("docs/*.md")])


def read_prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text())


def list_anchors(path):
    """Return the anchor that GitHub gives each heading of the page."""
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(path))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(page_path):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)(\S+?)\)", read_prose(page_path)):
        relative_path, _, anchor = link.partition("#")
        target_path = page_path.parent / (relative_path or page_path.name)
        if not target_path.exists() or (anchor and anchor not in list_anchors(target_path)):
            broken_links.append(link)

    assert broken_links == []
