import sys

import pytest
from click.testing import CliRunner
from plugin_support import install

from mnemule.node.cli.main import cli


@pytest.fixture
def site(tmp_path, monkeypatch):
    install(folder := tmp_path / "site")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    yield folder
    for name in [name for name in sys.modules if name in ("depot_plugin", "other_plugin")]:
        del sys.modules[name]


@pytest.fixture
def plugin(node, site, tmp_path):
    """Runs `mnemule plugin` on the store of node "a"."""
    node("a")

    def run(*words, code=0):
        done = CliRunner().invoke(cli, ["--store", str(tmp_path / "a"), "plugin", *map(str, words)])
        assert done.exit_code == code, (done.output, done.exception)
        return done.output

    return run
