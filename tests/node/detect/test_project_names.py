import os
import shutil
import subprocess

import pytest

from mnemule.node.detect.project_names import detect_project, project_of_remote

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *words):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "protocol.file.allow=always"]
    unconfigured = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *identity, *map(str, words)], cwd=folder, env=unconfigured, check=True, capture_output=True)


def repository(folder, **remotes):
    folder.mkdir()
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    for name, url in remotes.items():
        git(folder, "remote", "add", name, url)
    return folder


@pytest.mark.parametrize(
    "url",
    [
        "git@example.org:Field/pumps.git",
        "example.org:/field/pumps",
        "ssh://git@example.org:2222/field/pumps.git",
        "git+ssh://git@example.org/field/pumps.git/",
        "git://EXAMPLE.org/field/pumps",
        "https://example.org/field/pumps.git",
        "https://ada:hunter2@example.org:8443/field/pumps",
        "https://ada:hun/te@r#2?@example.org/field/pumps",
        "https://example.org/field/pumps.git?private_token=hunter2#main",
        "hg::https://example.org/field/pumps",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert project_of_remote(url) == "example.org/field/pumps"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("git@ssh.dev.azure.com:v3/org/field/pumps", "https://org@dev.azure.com/org/field/_git/pumps"),
        ("ssh://git@ssh.github.com:443/field/pumps.git", "https://github.com/field/pumps"),
        ("ssh://git@code.example.org:7999/field/pumps.git", "https://code.example.org/scm/field/pumps.git"),
    ],
)
def test_forges_that_spell_it_by_protocol(one, other):
    assert project_of_remote(one) == project_of_remote(other)
    assert project_of_remote(one).endswith("pumps")


@needs_git
def test_clones_worktrees_and_subfolders_agree(tmp_path):
    one = repository(tmp_path / "one", fork="https://example.org/ada/pumps", origin="git@example.org:field/pumps.git")
    two = repository(tmp_path / "two", hub="https://ada:hun;ter#2@example.org/field/pumps")
    git(one, "worktree", "add", tmp_path / "tree")
    (two / "src").mkdir()
    assert set(map(detect_project, (one, two, two / "src", tmp_path / "tree"))) == {"example.org/field/pumps"}


@needs_git
def test_with_no_remote_it_is_the_repositorys_path(tmp_path):
    main = repository(tmp_path / "pumps")
    git(main, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", main, "copy")
    assert set(map(detect_project, (main / "gone", tmp_path / "tree", tmp_path / "copy"))) == {str(main)}


@needs_git
def test_a_submodule_is_a_project_of_its_own(tmp_path):
    outer = repository(tmp_path / "outer", origin="https://example.org/field/outer")
    git(outer, "submodule", "add", repository(tmp_path / "inner"), "vendor")
    assert detect_project(outer / "vendor") == str(tmp_path / "inner")


@needs_git
def test_a_home_folder_in_git_claims_nothing_inside_it(tmp_path, monkeypatch):
    home = repository(tmp_path / "ada", origin="https://example.org/ada/dotfiles")
    monkeypatch.setenv("HOME", str(home))
    assert (detect_project(home / "thesis"), detect_project(home)) == ("~/thesis", "example.org/ada/dotfiles")


@pytest.mark.parametrize("pointer", [b"", b"gitdir: /gone", b"gitdir: \0", b"\xff\xfe"])
def test_a_folder_with_a_broken_pointer_goes_by_its_path(tmp_path, pointer):
    (tmp_path / ".git").write_bytes(pointer)
    assert detect_project(tmp_path) == str(tmp_path)


def test_settings_saved_on_windows(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    settings = '\ufeff[Remote "origin"]\r\n\t; url = old\r\n\tURL = "https://example.org/field/pumps" # moved\r\n'
    (tmp_path / ".git" / "config").write_bytes(settings.encode())
    assert detect_project(tmp_path) == "example.org/field/pumps"
