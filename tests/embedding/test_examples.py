"""Installs the build, and builds the examples against it outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "samples/mobilenet_v2.json"
MANUAL = (ROOT / "docs/embedding.md").read_text()


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    (folder / "first").rename(folder / "prefix")  # An installation can be moved.
    shutil.copytree(ROOT / "examples", folder / "source")
    configure(folder, "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    run("cmake", "--build", folder / "build")
    return folder


def configure(folder, build, *options):
    run(
        "cmake",
        "-GNinja",
        "-S",
        folder / "source",
        "-B",
        folder / build,
        f"-DCMAKE_PREFIX_PATH={folder}/prefix",
        *options,
    )


def test_a_cmake_project_plans(folder):
    arena, calls = map(int, re.findall(r"\d+", run(folder / "build/first_plan")))
    assert 96 * 96 * 3 <= arena <= 48 * 1024
    assert calls > 4
    assert run(folder / "build/from_files", SAMPLE).count(",fits,") == 2
    assert run(folder / "prefix/bin/sluice", "--version").startswith("sluice ")


def test_no_flags_reach_the_host(folder):
    commands = json.loads((folder / "build/compile_commands.json").read_text())
    (command,) = [entry["command"] for entry in commands if entry["file"].endswith("first_plan.cpp")]
    flags = {
        word
        for word in shlex.split(command)
        if word.startswith("-") and not word.startswith(("-DBOOST", "-DTBB"))
    }
    assert flags <= {"-isystem", "-std=gnu++20", "-o", "-c"}
    assert str(ROOT) not in "".join(path.read_text() for path in folder.glob("prefix/lib*/cmake/sluice/*"))


def test_the_core_needs_no_other_package(folder):
    others = ["fmt", "nlohmann_json", "FlatBuffers", "CLI11", "Protobuf", "ONNX"]
    configure(folder, "core", *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in others))
    link = run("ninja", "-C", folder / "core", "-t", "commands", "first_plan").splitlines()[-1]
    assert set(re.findall(r"/lib(\w+)\.(?:a|so)", link)) == {
        "sluice_model",
        "sluice_engine",
        "sluice_parallel",
        "tbb",
    }


def test_a_c_program_plans_with_pkg_config_alone(folder):
    (library,) = [path.parent for path in folder.glob("prefix/lib*/pkgconfig")]
    environment = os.environ | {"PKG_CONFIG_PATH": f"{library}/pkgconfig", "LD_LIBRARY_PATH": str(library)}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "sluice", env=environment))
    run(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        folder / "source/from_c.c",
        *flags,
        "-o",
        folder / "from_c",
    )
    lines = run(folder / "from_c", SAMPLE, "300000", env=environment).splitlines()
    assert int(lines[0].split()[1]) <= 300000
    assert any(line.startswith("run stem") for line in lines)
    assert subprocess.run([folder / "build/from_c", SAMPLE, "1000"], check=False).returncode == 3


def test_the_tiny_compiler_prints_what_the_manual_shows(folder):
    (shown,) = re.findall(r"```text\n(.*?)```", MANUAL, re.DOTALL)
    assert re.fullmatch(
        re.escape(shown).replace(r"\.\.\.", ".*"), run(folder / "build/tiny_compiler"), re.DOTALL
    )


@pytest.mark.parametrize(
    "snippet", re.findall(r"```(?:c|cpp|cmake)\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:30]
)
def test_each_snippet_is_from_an_example(snippet):
    sources = [path.read_text() for path in (ROOT / "examples").rglob("*.*")]
    assert any(textwrap.indent(snippet, indent) in source for source in sources for indent in ("", "  "))
