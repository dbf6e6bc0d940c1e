from mnemule.node.server.keys import KeyFile


def test_a_revoked_key_is_not_found_and_the_others_still_are(tmp_path):
    keys = KeyFile(tmp_path)
    lost = keys.create("phone", "write")
    kept = keys.create("pi", "read")
    assert keys.find(lost).name == "phone"
    KeyFile(tmp_path).revoke("phone")  # As the command does, beside a running server.
    assert keys.find(lost) is None
    assert keys.find(kept).name == "pi"
