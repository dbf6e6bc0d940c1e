import os

import pytest
from hypothesis import HealthCheck, settings

from mnemule import Memory
from mnemule.node.core import default_model
from mnemule.node.core.index_settings import HUB_ANSWER_SECONDS, NEW_STORES_VARIABLE
from mnemule.palace.vectors import patience
from mnemule.palace.vectors.space import HOLOGRAM, EncoderError

# A store has no model unless its test asks for one, in this process and in those that it starts.
os.environ[NEW_STORES_VARIABLE] = HOLOGRAM
# On a busy machine a search would go on without the vectors that its test counts on.
patience.SEARCH_WAIT_SECONDS = 30.0

# A slow or busy machine is no failure, and the same code meets the same examples.
settings.register_profile(
    "steady", deadline=None, suppress_health_check=[HealthCheck.too_slow], derandomize=True, database=None
)
settings.load_profile("steady")


@pytest.fixture
def node(tmp_path):
    """`node("a")` opens tmp_path/a as the node "a". All that it makes share one fleet."""
    opened, keys = [], []

    def open_node(name, **options):
        if not (tmp_path / name).exists():
            options = {"name": name, "key": keys[0] if keys else None} | options
        opened.append(Memory(tmp_path / name, **options))
        keys.append(opened[-1].fleet_key())
        return opened[-1]

    yield open_node
    for memory in opened:
        memory.close()


@pytest.fixture(scope="session")
def minilm():
    """The default model's folder. A test that opens `node("a", encoder="minilm")` uses this to have it fetched."""
    in_ci = bool(os.environ.get("CI"))
    try:
        return default_model.fetch(60 if in_ci else HUB_ANSWER_SECONDS)
    except EncoderError as error:
        if in_ci:
            raise
        pytest.skip(str(error))


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"
