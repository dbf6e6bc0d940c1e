"""Commands that look after the search index."""

import click

from mnemule.node.base.wording import say
from mnemule.node.cli.options import opened
from mnemule.palace.vectors.codecs import CODECS


@click.command()
@click.option("--encoder", help="hologram, minilm, hf:OWNER/MODEL, or a folder with an ONNX sentence model.")
@click.option("--codec", type=click.Choice(list(CODECS)), help="How the encoder's vectors are kept.")
@click.option("--redundancy/--no-redundancy", default=None, help="Keep three copies of each index file.")
def reindex(encoder: str | None, codec: str | None, redundancy: bool | None) -> None:
    """Build the search index again, and encode the notes that lack a vector. The store remembers the options."""
    with opened(encoder=encoder, codec=codec, redundancy=redundancy) as memory:
        memory.reindex()
    say("Reindexed.")


COMMANDS = (reindex,)
