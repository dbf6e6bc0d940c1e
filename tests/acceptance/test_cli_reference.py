import re

import click
from cli_reference import PAGE, contexts, reference, shared_options


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: uv run python tests/support/cli_reference.py"


def test_every_command_says_what_it_does():
    assert [context.command_path for context in contexts() if not context.command.help] == []


def test_every_flag_stands_with_its_command():
    sets, _ = shared_options()
    for context, entry in zip(contexts(), reference().split("**`"), strict=True):
        options = [option for option in context.command.params if isinstance(option, click.Option)]
        flags = {option.opts[-1] for option in options if not option.hidden}
        in_sets = [option.flags for name, members in sets.items() if f"[{name}]" in entry for option in members]
        assert flags <= set(re.findall(r"--[\w-]+", " ".join([entry, *in_sets]))), context.command_path
