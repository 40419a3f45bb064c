import re
import runpy
import tomllib
from pathlib import Path

import pytest

from mfsim.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, language)], ids=lambda p: p.name)


def test_the_config_page_is_that_of_the_settings():
    assert runpy.run_path(str(ROOT / "docs/make_config.py"))["page"]() == (ROOT / "docs/config.md").read_text()


@pytest.mark.alone
@pages_with("python")
def test_python_snippets_run(page):
    Path("configs").symlink_to(ROOT / "configs")
    names = {}
    for snippet in blocks(page, "python"):
        exec(snippet, names)
    assert len(names) > 1


@pages_with("toml")
def test_config_snippets_are_valid(page):
    for snippet in blocks(page, "toml"):
        tables = {"problem": {"kind": "queens"}} | tomllib.loads(snippet)
        assert Config.parse(tables).problem.kind == tables["problem"]["kind"]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
