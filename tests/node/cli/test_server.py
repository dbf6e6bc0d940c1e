"""`mnemule serve` and `mnemule api-key`, as a user runs them."""

import json
import ssl
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from ipaddress import ip_address
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from helpers import cli, holds, invoke
from server_support import ok, serving

from mnemule import UsageError
from mnemule.node.server.keys import KeyFile


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("serve") / "store"


@pytest.fixture(scope="module")
def url(store):
    with serving(store, "--rate", "1000000") as address:
        yield address


def test_keys_are_made_and_revoked_while_it_runs(store, url):
    assert url.startswith("http://127.0.0.1:")
    key = invoke("--store", store, "api-key", "create", "phone", "--user", "ada").stdout.strip()
    with httpx.Client(base_url=url, headers={"X-API-Key": key}, timeout=60, trust_env=False) as client:
        assert ok(client.get("/whoami")) == {"name": "phone", "role": "write", "user_id": "ada"}
        invoke("--store", store, "api-key", "revoke", "phone")
        assert client.get("/whoami").status_code == 401
    listed = json.loads(invoke("--store", store, "api-key", "list", "--json").stdout)
    assert next(entry for entry in listed if entry["name"] == "phone")["revoked_at"]
    assert not holds(store, key.removeprefix("mnk_"))
    assert stat.S_IMODE((store / "api-keys.json").stat().st_mode) == 0o600


def test_a_port_in_use_is_explained(store, url):
    port = url.rpartition(":")[2]
    assert f"can't listen on 127.0.0.1, port {port}" in cli("--store", store, "serve", "--port", port, code=1).stderr


def test_https(tmp_path):
    private, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, private.public_key(), 1, datetime(2020, 1, 1), datetime(2120, 1, 1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(private, SHA256())
    )
    (cert := tmp_path / "cert.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (key := tmp_path / "key.pem").write_bytes(private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(cert)
    with serving(tmp_path / "store", "--tls-cert", cert, "--tls-key", key) as address:
        assert address.startswith("https://")
        ok(httpx.get(f"{address}/health", verify=trust, timeout=60, trust_env=False))


def test_schemathesis_finds_nothing(store, url, tmp_path):
    key = KeyFile(store).create("schemathesis", "admin")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "-H", f"X-API-Key: {key}"]
    options = ["--phases=examples,fuzzing", "--max-examples=5", "--seed=1", "--suppress-health-check=all"]
    # A request can fit the schema and still be a mistake, such as a date that isn't one.
    options += ["--exclude-checks=positive_data_acceptance,ignored_auth", "--request-timeout=60"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout


def test_keys_made_at_once_are_all_kept(tmp_path):
    keys = KeyFile(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        secrets = list(pool.map(lambda name: keys.create(name, "read"), "abcdefgh"))
    assert [keys.find(secret).name for secret in secrets] == list("abcdefgh")


def test_a_name_is_free_again_once_its_key_is_revoked(tmp_path):
    keys = KeyFile(tmp_path)
    old = keys.create("pi", "read")
    for mistake in (lambda: keys.create("pi", "read"), lambda: keys.create(" ", "read"), lambda: keys.revoke("po")):
        with pytest.raises(UsageError):
            mistake()
    keys.revoke("pi")
    assert keys.find(keys.create("pi", "admin")).role == "admin"
    assert keys.find(old) is None


def test_keys_stay_on_their_node(node, stick, tmp_path):
    first, second = node("a"), node("b")
    key = KeyFile(tmp_path / "a").create("pi", "admin")
    first.sync(stick)
    second.sync(stick)
    assert KeyFile(tmp_path / "b").find(key) is None


@pytest.mark.parametrize(("command", "module", "extra"), [("serve", "fastapi", "server"), ("mcp", "mcp", "mcp")])
def test_a_missing_extra_is_named(tmp_path, command, module, extra):
    script = f"import sys; sys.modules[{module!r}] = None; from mnemule.node.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-P", "-c", script, "--store", tmp_path / "store", command], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert f"pip install '.[{extra}]'" in done.stderr
