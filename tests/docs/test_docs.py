"""The README and the pages under docs/ say what the product does.

A `json NAME` block is saved under that name, and a `console` block is run: each line that starts with
`$ sluice` must print the lines below it, where `...` stands for anything. A page runs top to bottom, in a
folder of its own that has samples/. With SLUICE_UPDATE_DOCS set, output that is shown in full is rewritten.
"""

import json
import os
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


def transcript(text):
    """Each command's arguments, and the lines shown below it."""
    return re.findall(r"^\$ sluice((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def bare(code):
    return re.sub(r"//.*|/\*.*?\*/|\s", "", code)


def agrees(shown, printed):
    pattern = ".*".join(re.escape(piece.strip()) for piece in shown.split("..."))
    return re.fullmatch(pattern or ".*", printed.strip(), re.DOTALL)


@each_page
def test_commands_print_what_the_page_shows(page, command, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    for language, name, text in blocks(page):
        if name:
            (tmp_path / name).write_text(text)
        for line, shown in transcript(text) if language == "console" else []:
            script = f"exec 2>&1; {shlex.quote(str(command))}{line}"
            done = subprocess.run(
                script, shell=True, cwd=tmp_path, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0 or "sluice: " in shown, f"sluice{line}{done.stdout}"
            if "SLUICE_UPDATE_DOCS" in os.environ and shown and "..." not in shown:
                page.write_text(page.read_text().replace(line + shown, line + done.stdout))
            else:
                assert agrees(shown, done.stdout), f"sluice{line}{done.stdout}"


@each_page
def test_code_is_quoted_from_a_file_that_is_built(page):
    files = [file for folder in ("examples", "tests") for file in (ROOT / folder).rglob("*.c*")]
    built = "".join(bare(file.read_text()) for file in files if file.suffix in (".c", ".cpp"))
    for language, _, text in blocks(page):
        if language == "cpp":
            for piece in text.split("\n\n"):
                assert bare(piece) in built, piece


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
