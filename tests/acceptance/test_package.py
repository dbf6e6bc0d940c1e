import tomllib
from pathlib import Path

from helpers import ROOT

LAYERS = ("node", "crdt", "transport", "palace", "trace", "spool", "sim")
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def source_files():
    return [path for layer in LAYERS for path in (ROOT / layer).rglob("*.*") if "__pycache__" not in path.parts]


def test_every_folder_of_code_is_packaged():
    folders = {path.parent.relative_to(ROOT) for path in source_files() if path.suffix == ".py"}
    moved = {Path(folder): name for name, folder in SETUPTOOLS["package-dir"].items()}
    names = {moved.get(folder, ".".join(("mnemule", *folder.parts))) for folder in folders}
    assert {"mnemule", *names} == set(SETUPTOOLS["packages"])


def test_every_data_file_is_packaged():
    patterns = SETUPTOOLS["package-data"].items()
    shipped = {
        path for name, globs in patterns for glob in globs for path in ROOT.joinpath(*name.split(".")[1:]).glob(glob)
    }
    assert {path for path in source_files() if path.suffix not in (".py", ".sh")} <= shipped


def test_the_trace_folder_cannot_hide_the_standard_librarys_module():
    assert not (ROOT / "trace" / "__init__.py").exists()
