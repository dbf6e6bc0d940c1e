import pytest

from mnemule.node.access.rights import Caller, ForbiddenError


def test_an_admin_who_is_tied_to_a_user_has_no_say_over_the_whole_store(node):
    memory = node("a")
    Caller(memory, "admin").require("admin", whole_store=True)
    tied = Caller(memory, "admin", tied_to="ines")
    tied.require("admin")
    with pytest.raises(ForbiddenError, match="every user"):
        tied.require("read", whole_store=True)
