"""Run the examples in the README and docs: `pycon` blocks as doctests, `console` blocks in a shell."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown.extensions.toc import slugify

ROOT = Path(__file__).parents[1]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)")
README = ROOT / "README.md"
PAGES = [page for page in [README, *sorted(ROOT.glob("docs/**/*.md"))] if BLOCK.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs
        elif sys.platform == "win32":
            pytest.skip("the rest of the page needs a POSIX shell")
        else:
            for line, shown in COMMAND.findall(block):
                printed = subprocess.run(
                    line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
                ).stdout
                assert doctest.OutputChecker().check_output(shown, printed, FLAGS), f"$ {line}\n{printed}"


def test_the_reference_is_that_of_the_code():
    reference = runpy.run_path(ROOT / ".ci" / "reference.py")
    assert reference["PAGE"].read_text("utf-8") == reference["text"](), "run `make reference`"


def test_the_links_of_the_readme_resolve():
    """The site's build checks all other links, but the README is no part of it."""
    links = LINK.findall(README.read_text("utf-8"))
    assert links
    for path, anchor in links:
        headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), re.MULTILINE)
        assert not anchor or anchor in [slugify(heading, "-") for heading in headings], f"{path}#{anchor}"


def test_the_headline_ratios_are_those_of_the_figures():
    def bold_numbers(page):
        bold = re.findall(r"\*\*(.+?)\*\*", " ".join(page.read_text("utf-8").split()))
        return sorted(text for text in bold if re.search(r"\d", text))

    assert bold_numbers(README) == bold_numbers(ROOT / "docs" / "figures.md") != []
