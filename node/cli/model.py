"""The commands that bring the model for search by meaning to a node."""

import click

from mnemule.node.base.home import Home, Host, as_path
from mnemule.node.base.wording import say
from mnemule.node.cli.options import store_path
from mnemule.node.core import default_model, index_settings, model_delivery


@click.group()
def model() -> None:
    """Fetch the model for search by meaning, or pass it on to offline nodes."""


@model.command()
def fetch() -> None:
    """Download the model, unless it is here already."""
    home = Home(store_path(), Host())
    model_delivery.fetch(home)
    if home.exists() and (encoder := index_settings.encoder_name(home)) != default_model.NAME:
        say(f"The model is here. This store keeps its encoder, {encoder}, until `mnemule reindex --encoder minilm`.")
    else:
        say("The model is here.")


@model.command()
@click.argument("folder")
def export(folder: str) -> None:
    """Put the model in a spool. A node that lacks it takes it at its next sync."""
    spool = as_path(folder, "the spool")
    model_delivery.export(Home(store_path(), Host()), spool)
    say(f"The model is in {spool / default_model.FOLDER_NAME}.")
