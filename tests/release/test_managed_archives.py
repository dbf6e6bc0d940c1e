"""What a release's managed fleet wrote opens whole. So does what the script writes today."""

import json
import tarfile

import pytest
from helpers import add, holds, texts
from keepsake import MANAGED_FOLDER, USER, write_archive, write_managed_fleet

from mnemule import Memory, verify_certificate


@pytest.fixture(scope="module")
def todays(tmp_path_factory):
    write_archive(path := tmp_path_factory.mktemp("release") / "today.tar.xz", write_managed_fleet)
    return path


@pytest.fixture(params=[*sorted(path.name for path in MANAGED_FOLDER.iterdir()), "today"])
def release(request, tmp_path):
    archive = request.getfixturevalue("todays") if request.param == "today" else MANAGED_FOLDER / request.param
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


def test_the_members_stores_and_their_spool_are_whole(release, tmp_path):
    assert not holds(release, "penicillin")
    with Memory(release / "hq") as hq, Memory(release / "kiosk") as kiosk:
        for circle in ("main", "patients", "works"):
            hq.in_circle(circle).export(again := tmp_path / f"{circle}.jsonl")
            assert again.read_bytes() == (release / again.name).read_bytes()
        assert len(texts(hq, USER)) == 3
        assert texts(kiosk, USER) == ["Pump 3 is in bay 2."]
        for member in (hq, kiosk):
            assert "Spare impellers are in the blue crate." in json.dumps(member.held_changes())
            assert member.sync(release / "spool") == {"received": 0, "sent": 0, "skipped": []}
            assert member.verify()["problems"] == []


def test_the_fleet_goes_on_with_its_root_key(release, tmp_path):
    with Memory(release / "hq") as hq, Memory(tmp_path / "new", name="new") as new:
        new.accept_welcome(hq.admit(new.request_to_join(), {"works": "writer"}), hq.fingerprint())
        hq.make_admin("new", (release / "root.key").read_text())
        add(new.in_circle("works"), "Written by a later version.", USER)
        new.sync(hq)
        assert sorted(texts(new, USER)) == sorted(texts(hq, USER))
        assert len(texts(hq, USER)) == 4


def test_the_certificate_still_verifies(release):
    certificate = json.loads((release / "certificate.json").read_text())
    with Memory(release / "hq") as hq:
        assert verify_certificate(certificate, hq.fingerprint())
    assert (certificate["confirmed"], certificate["outstanding"]) == (["clinic", "hq"], [])
