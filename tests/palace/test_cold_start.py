"""A one-shot search loads and compiles only what it needs."""

from palace_support import run_python

from mnemule import Memory
from mnemule.palace.index import SEAL_MIN_ENTRIES


def test_a_search_leaves_the_slow_imports_alone(tmp_path):
    with Memory(tmp_path) as memory:
        memory.add(["I live in Ghent", *(f"pump check {n}" for n in range(SEAL_MIN_ENTRIES))], user_id="u")
    code = """
        import sys
        from mnemule import Memory
        with Memory(sys.argv[1]) as memory:
            print(memory.search("Where do I live?", user_id="u")["results"][0]["memory"])
        print(*{"anyio", "filelock", "http.client", "numba", "platformdirs"} & sys.modules.keys())
    """
    assert run_python(code, tmp_path).stdout == "I live in Ghent\n\n"
