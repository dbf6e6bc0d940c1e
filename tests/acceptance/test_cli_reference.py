from cli_reference import PAGE, contexts, reference


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: uv run python tests/support/cli_reference.py"


def test_every_command_says_what_it_does():
    assert [context.command_path for context in contexts() if not context.command.help] == []
