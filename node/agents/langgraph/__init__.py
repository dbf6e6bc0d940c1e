"""LangGraph's store on a mnemule node. This folder installs as `mnemule.langgraph`, and needs the `langgraph` extra."""

from mnemule.node.base.extras import has_extra, how_to_install

if not has_extra("langgraph"):
    raise ImportError(f"mnemule.langgraph needs the `langgraph` extra. {how_to_install('langgraph')}")

from mnemule.node.agents.langgraph_store import MnemuleStore

__all__ = ["MnemuleStore"]
