"""The manual's links lead somewhere, and it names the options that the command has."""

import re

import pytest

from planner.cli.arguments import command_parser
from tests.support.project import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_table_of_options_is_complete():
    table = (ROOT / "docs/command.md").read_text().split("## Options")[1].split("\n\n")[1]
    listed = {option for row in table.splitlines() for option in re.findall(r"`(-[-\w]+)", row.split("|")[1])}
    assert listed == {option for action in command_parser()._actions for option in action.option_strings} - {"-h"}
