import re
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from daemon_support import Running
from helpers import MNEMULE, ROOT, add, cli

from mnemule.crdt.errors import UsageError
from mnemule.node.cli import main
from mnemule.node.cli.daemon import run
from mnemule.node.daemon.settings import Route, Settings, extended, from_toml
from mnemule.transport.tcp import Address

MANUAL = (ROOT / "docs" / "daemon.md").read_text()


def test_paths_count_from_the_file(tmp_path):
    text = 'store = "s"\nspools = ["a", "./a"]\nsticks = ["m/*"]\n[[mailboxes]]\ninbox = "../i"\noutbox = "/o"'
    base = tmp_path / "site [1]"
    assert from_toml(text, base / "run.toml") == Settings(
        store=base / "s",
        routes=(Route(base / "a", base / "a"), Route(tmp_path / "i", Path("/o"))),
        sticks=(f"{tmp_path}/site [[]1]/m/*",),
    )


def test_flags_add_to_lists_and_replace_single_values(tmp_path):
    from_file = from_toml('connect = ["a:1"]\nlisten = "a:2"\ninterval = 5', tmp_path / "run.toml")
    merged = extended(from_file, {"connect": ["b:1"], "interval": 7.0}, tmp_path)
    assert merged == Settings(connect=(Address("a", 1), Address("b", 1)), listen=Address("a", 2), interval_s=7)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('spool = ["a"]', "unknown key 'spool'; did you mean 'spools'?"),
        ("colour = 1", "the keys are spools"),
        ('inbox = "a"', "put it under [[mailboxes]]"),
        ('[[mailboxes]]\ninbox = "a"\noutbox = "b"\nlisten = "a:1"', "move it above"),
        ('spools = "a"', "spools must be a list of strings"),
        ("spools = [1]", "spools must be a list of strings"),
        ('spools = [""]', "not blank"),
        ('spools = ["/media/*/x"]', "only a stick"),
        ('spools = ["tcp://a:1"]', "goes in `connect`"),
        ("listen = 7411", "listen must be a string"),
        ('connect = ["ridge"]', "tcp://HOST:PORT"),
        ("retain_days = 0", "leave it out for no limit"),
        ('retain_bytes = "50 MB"', "retain_bytes must be a whole number"),
        ('fold = "no"', "fold must be true or false"),
        ("idle = 0", "idle must be a number"),
        ('interval = "60"', "interval must be a number"),
        ("interval = true", "interval must be a number"),
        ("interval = nan", "interval must be a number"),
        ("interval = 0", "interval must be a number"),
        ('on_safe = "umount /media/usb"', "on_safe must be a list"),
        ('on_safe = ["./absent.sh"]', "there is no program"),
        ('[mailboxes]\ninbox = "a"', "under a line [[mailboxes]]"),
        ('[[mailboxes]]\ninbox = "a"', "both an inbox and an outbox"),
        ('[[mailboxes]]\npeer = "tcp://a:1"', "goes in `connect`"),
        ("\ninterval =\N{NO-BREAK SPACE}1", r"line 2, column 11): 'interval =\xa01'"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, complaint):
    with pytest.raises(UsageError, match=rf"run\.toml: .*{re.escape(complaint)}"):
        from_toml(text, tmp_path / "run.toml")


def test_a_file_saved_on_windows_runs(node, tmp_path):
    add(node("a"), "One note.")
    (tmp_path / "run.toml").write_bytes('# Café\r\nspools = ["spool"]\r\n'.encode("utf-8-sig"))
    with Running(tmp_path / "a", "--config", tmp_path / "run.toml") as daemon:
        daemon.says(f"{tmp_path / 'spool'}: received 0 changes, sent 1.")
    assert "Listening" not in daemon.log()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ((), "nothing to sync with"),
        (("--inbox", "i", "--outbox", "o", "--peer", "a"), "own name"),
        (("--spool", "s", "--on-safe", "true"), "no stick"),
        (("--spool", "s", "--print-unit"), "--config"),
    ],
)
def test_wrong_use_exits_with_2(node, tmp_path, monkeypatch, flags, complaint):
    node("a")
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main.cli, ["--store", "a", "run", *flags])
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_a_missing_store_is_not_made(tmp_path):
    assert "mnemule init" in cli("--store", "typo", "run", "--spool", "s", code=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_the_unit_fits_the_installation(node, tmp_path, stick):
    node("my 100% store")
    (tmp_path / "run.toml").write_text('store = "my 100% store"\nspools = ["stick"]\nsticks = ["/media/*/mnemule"]')
    unit = cli("run", "--config", "run.toml", "--print-unit", cwd=tmp_path).stdout
    store = f'"{tmp_path}/my 100%% store"'
    assert f"ExecStart={MNEMULE} --store {store} run --config {tmp_path}/run.toml\n" in unit
    assert f"ReadWritePaths={store} -/media -/run/media -{stick}\n" in unit
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    (tmp_path / "mnemule.service").write_text(unit)
    verdict = subprocess.run(["systemd-analyze", "verify", tmp_path / "mnemule.service"], capture_output=True)
    assert verdict.returncode == 0, verdict.stderr
    assert b"mnemule" not in verdict.stderr


def test_the_manual_has_every_flag_and_a_sound_example(tmp_path):
    assert not [flag for option in run.params for flag in option.opts if f"`{flag}" not in MANUAL]
    settings = from_toml(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1], tmp_path / "run.toml")
    assert all(vars(settings).values())
