"""The docs are true: their code runs, their links lead somewhere, and they stay short."""

import os
import re
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*GUIDES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*/**/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


def steps(page):
    """A page's shell blocks in turn, and then its Python as one program.

    CI runs `make` and `pip` itself. The commands of a reference page are only patterns. A
    server needs a user, so test_tutorial.py takes over where one is started.
    """
    blocks = FENCED.findall(page.read_text(encoding="utf-8"))
    shell = [code for language, code in blocks if language == "sh" and page in GUIDES]
    shell = [re.sub(r"^(make|pip) .*\n", "", code, flags=re.MULTILINE) for code in shell]
    shell = list(takewhile(lambda code: not code.startswith("dialrl serve"), shell))
    python = "\n".join(code for language, code in blocks if language in ("python", "py"))
    commands = [["bash", "-e", "-o", "pipefail", "-c", "".join(shell)]] * any(shell)
    return commands + [[sys.executable, "-c", python]] * bool(python)


@pytest.fixture
def follow(tmp_path, real_data):
    def run(page):
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
        variables = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "https_proxy": "http://127.0.0.1:9",  # nothing listens there, so nothing is downloaded
            "no_proxy": "",
        }
        printed = ""
        for command in steps(page):
            done = subprocess.run(
                command,
                cwd=tmp_path,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=900,
            )
            assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
            printed += done.stdout
        return printed

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if steps(page) and page.name != "paper.md"], ids=name
)
def test_a_pages_code_runs(page, follow):
    assert "Traceback" not in follow(page)


@pytest.mark.slow
def test_the_guide_goes_from_a_users_agent_and_environment_to_a_tested_table(follow, tmp_path):
    printed = follow(ROOT / "docs" / "paper.md")

    assert re.search(r"PPO against tracer on .*bootstrap intervals", printed)
    table = (tmp_path / "paper" / "tasks_reward.tex").read_text(encoding="utf-8")
    assert table.count(r"\pm") >= 4
    assert "significantly" in (tmp_path / "paper" / "comparisons.tex").read_text(encoding="utf-8")


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_pages_on_use_take_under_twenty_minutes_to_read():
    words = sum(len(page.read_text(encoding="utf-8").split()) for page in GUIDES[1:])
    assert words < 20 * 200
