import os

from carrier_support import Site, envelopes, recipes, reveals, rsync_server
from helpers import add, texts
from loopback_proxy import Proxy


def test_an_interrupted_copy_is_skipped_and_then_completed(node, tmp_path):
    (one_round,) = recipes("rsync hub")
    server = tmp_path / "server"
    server.mkdir()
    with rsync_server(tmp_path, server) as port, Proxy(port) as proxy:
        a, b = (Site(node(name), HUB=f"rsync://127.0.0.1:{proxy.port}/hub") for name in "ab")
        add(a.memory, os.urandom(400_000).hex(), infer=False)
        a.run(one_round)
        whole = max((server / "a").iterdir(), key=lambda path: path.stat().st_size)

        proxy.ration(whole.stat().st_size // 2)
        b.run(one_round, succeeds=False)
        short = b.hub / "a" / whole.name
        assert 0 < short.stat().st_size < whole.stat().st_size
        (skipped,) = b.sync_locally()["skipped"]
        assert skipped["file"] == str(short)
        assert "cut short" in skipped["reason"]
        assert texts(b.memory) == []

        # Too little for the whole file, so this round has to build on the part that came.
        proxy.ration(whole.stat().st_size * 0.9)
        b.run(one_round)
        assert short.read_bytes() == whole.read_bytes()
        assert texts(b.memory) == texts(a.memory)


def test_mail_for_one_peer_is_cleared_once_it_is_acknowledged(node, tmp_path):
    far_round, near_round = recipes("rsync to one peer")
    far = Site(node("coast"), PEER="ridge")
    with rsync_server(tmp_path, far.folder) as port:
        near = Site(node("ridge"), PEER="coast", THERE=f"rsync://127.0.0.1:{port}/hub")
        add(near.memory, "From the ridge.")
        add(far.memory, "From the coast.")
        for _ in range(2):
            far.run(far_round)
            near.run(near_round)
        assert texts(near.memory) == texts(far.memory) == ["From the coast.", "From the ridge."]
        for site in (near, far):
            assert not reveals(site.folder, site.memory, "From the")
        assert envelopes(near.folder / "to-coast") == envelopes(far.folder / "from-ridge")
