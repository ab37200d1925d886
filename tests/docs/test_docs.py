"""The README and the pages under docs/ say what the product does.

A `json NAME` block is saved under that name, and a `console` block is run: each line that starts with
`$ sluice` must print the lines below it, where `...` stands for anything. A page runs top to bottom, in a
folder of its own that has samples/.
"""

import json
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each fenced block's language, file name and text."""
    return re.findall(r"^```(\w*) *(\S*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def check_transcript(text, command, folder):
    for line, shown in re.findall(
        r"^\$ sluice(.*)\n((?:(?!\$ ).*\n)*)", text.replace("\\\n", ""), re.MULTILINE
    ):
        done = subprocess.run(
            f"{shlex.quote(str(command))}{line}",
            shell=True,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == 0 or "sluice: " in shown, f"sluice{line}\n{done.stdout}"
        pattern = ".*".join(re.escape(piece.strip()) for piece in shown.split("..."))
        assert re.fullmatch(pattern or ".*", done.stdout.strip(), re.DOTALL), f"sluice{line}\n{done.stdout}"


@each_page
def test_commands_print_what_the_page_shows(page, command, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    for language, name, text in blocks(page):
        if name:
            (tmp_path / name).write_text(text)
        elif language == "console":
            check_transcript(text, command, tmp_path)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    for page in PAGES[1:]:
        assert f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_reference_has_every_option_of_plan(sluice):
    reference = (ROOT / "docs/command-line.md").read_text()
    for option in set(re.findall(r"--[a-z-]+", sluice("plan", "--help"))) - {"--help", "--output"}:
        assert f"`{option}" in reference


@pytest.mark.parametrize("options", [["--target", "cortex-m7"], ["--external-inputs", "--external-outputs"]])
def test_schedule_files_follow_their_schema(sluice, tmp_path, options):
    schema = json.loads((ROOT / "docs/schedule.schema.json").read_text())
    file = tmp_path / "schedule.json"
    sluice("plan", ROOT / "samples/mobilenet_v2.json", "--axes", 1, "--budget", "300K", "-o", file, *options)
    schedule = json.loads(file.read_text())
    jsonschema.validate(schedule, schema)
    schedule["plans"][0]["stages"] = []
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(schedule, schema)
