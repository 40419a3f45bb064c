import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from mfsim.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
SOURCES = ".py", ".toml", ".html", ".sh", ".sbatch"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language, pages=PAGES):
    return pytest.mark.parametrize("page", [page for page in pages if blocks(page, language)], ids=lambda p: p.name)


def test_the_config_page_is_that_of_the_settings():
    assert runpy.run_path(str(ROOT / "docs/make_config.py"))["page"]() == (ROOT / "docs/config.md").read_text()


@pytest.mark.alone
@pages_with("python", [page for page in PAGES if page != TUTORIAL])
def test_python_snippets_run(page):
    Path("configs").symlink_to(ROOT / "configs")
    names = {}
    for snippet in blocks(page, "python"):
        exec(snippet, names)
    assert len(names) > 1


@pytest.mark.alone
def test_the_tutorial_leads_to_its_verdict_and_a_figure():
    Path("board.toml").write_text(*blocks(TUTORIAL, "toml"))
    for line in "".join(blocks(TUTORIAL, "sh")).splitlines():
        if "board." in line and "sweep.ranks" not in line:  # timings would make the test slow
            subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True)
    names = {}
    exec(*blocks(TUTORIAL, "python"), names)
    (quoted,) = re.findall(r"^    (For .*)", TUTORIAL.read_text(), re.MULTILINE)
    assert quoted in names["sweep"].verdict
    assert Path("board.html").exists() and Path("success.pdf").exists()


@pages_with("toml")
def test_config_snippets_are_valid(page):
    for snippet in blocks(page, "toml"):
        tables = {"problem": {"kind": "queens"}} | tomllib.loads(snippet)
        assert Config.parse(tables).problem.kind == tables["problem"]["kind"]


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_pages_that_the_source_names_exist():
    folders = "mfsim", "benchmarks", "configs", "examples", "launch"
    files = (file for folder in folders for file in (ROOT / folder).rglob("*") if file.suffix in SOURCES)
    links = {link for file in files for link in re.findall(r"docs/\w+\.md(?:#[\w-]+)?", file.read_text())}
    assert links
    assert [link for link in links if not leads_somewhere(link, ROOT / "README.md")] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
