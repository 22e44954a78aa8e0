"""The manual's examples run, and its links and commands exist."""

import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from narrows.cli.main import main as narrows

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(examples(page)))
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def commands():
    """Every command, by the words that follow `narrows`."""
    found, context = {}, click.Context(narrows)
    for name in narrows.list_commands(context):
        command = narrows.get_command(context, name)
        if isinstance(command, click.Group):
            found |= {f"{name} {part}": each for part, each in command.commands.items()}
        else:
            found[name] = command
    return found


def test_every_command_is_in_the_reference():
    reference = (ROOT / "docs/cli.md").read_text()
    assert [name for name in commands() if f"`{name}" not in reference] == []


def test_every_option_in_an_example_exists():
    text = "\n".join(page.read_text().replace("\\\n", " ") for page in PAGES)
    used = [
        (name, option, command)
        for name, command in commands().items()
        for rest in re.findall(rf"\bnarrows {name} ([^`#\n]*)", text)
        for option in re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)
    ]
    assert len(used) > 100
    for name, option, command in used:
        assert any(option in each.opts + each.secondary_opts for each in command.params), f"{name} {option}"


def test_help_cuts_no_summary_short():
    assert "its id." in " ".join(CliRunner().invoke(narrows, ["search", "--help"]).output.split())
    for group in {name.split()[0] for name in commands() if " " in name}:
        assert not re.search(
            r"\w\.\.\.$", CliRunner().invoke(narrows, [group, "--help"]).output, re.MULTILINE
        )


def test_the_grpcurl_examples_run(serve):
    blocks = re.findall(r"^```sh\n(grpcurl.*?)^```", (ROOT / "docs/grpc.md").read_text(), re.M | re.S)
    script = "\n".join(blocks).replace("localhost:50051", serve("fusion").address)
    printed = subprocess.check_output(["sh", "-ec", script], text=True)
    assert '"text": "Colour?"' in printed and '"id": 3' in printed and "failure" not in printed
