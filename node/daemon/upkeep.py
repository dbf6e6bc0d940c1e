"""Consolidation and retention, when nothing else is going on."""

import anyio

from mnemule.node.admin.retention import retain
from mnemule.node.base.wording import counted
from mnemule.node.core.node import Node
from mnemule.node.daemon import log
from mnemule.node.daemon.intervals import REFRESH_EVERY_S
from mnemule.node.daemon.pulse import Pulse
from mnemule.node.daemon.settings import Settings
from mnemule.node.daemon.waits import LINK_ERRORS, in_thread
from mnemule.node.experience.consolidation import consolidate


class Upkeep:
    def __init__(self, node: Node, pulse: Pulse, settings: Settings) -> None:
        self._node = node
        self._pulse = pulse
        self._settings = settings

    async def follow(self) -> None:
        trouble = log.Once()
        while True:
            await self._until_idle()
            state = self._pulse.state
            try:
                await in_thread(self._round)
            except LINK_ERRORS as error:
                trouble.say(f"Upkeep failed: {error}")
            else:
                trouble.clear("Upkeep works again.")
            # Episodes grow old with no change to the store.
            with anyio.move_on_after(REFRESH_EVERY_S):
                await self._pulse.leaves(state)

    async def _until_idle(self) -> None:
        """Waits until the store is idle, but not for ever: one that is never idle needs upkeep most of all."""
        with anyio.move_on_after(max(REFRESH_EVERY_S, self._settings.idle_s)):
            while True:
                with anyio.move_on_after(self._settings.idle_s) as stillness:
                    await self._pulse.leaves(self._pulse.state)
                if stillness.cancelled_caught:
                    return

    def _round(self) -> None:
        """Consolidates and then retains, so that no episode is dropped before its lesson is drawn."""
        seating = self._node.store.seating()
        may_write = seating is None or bool(seating.writable())
        if self._settings.consolidate and may_write:
            done = consolidate(self._node, None, self._settings.fold)
            distilled = done["added"] + done["updated"] + done["retired"]
            if distilled or done["folded"]:
                log.say(f"Distilled {counted(distilled, 'note')}, and folded {counted(done['folded'], 'duplicate')}.")
        if any(self._settings.retain):
            gone = retain(self._node, self._settings.retain, include_notes=False, dry_run=False, trust_clock=False)
            if gone["months"]:
                log.say(f"Dropped {counted(gone['episodes'], 'episode')} of {', '.join(gone['months'])}.")
