"""An invented pumping scheme for the console to show: three nodes, two conflicts and one node that is behind."""

import time
from datetime import date, timedelta

from helpers import add

from mnemule import Memory

DAY_S = 86_400
# Days ago, node, text.
NOTES = (
    (330, "ridge", "Pump 3 is in bay 2."),
    (328, "ridge", "The oil interval of pump 3 is 500 hours."),
    (280, "delta", "Pump 3 depends on generator 2."),
    (275, "delta", "Generator 2 is in the north shed."),
    (270, "delta", "Generator 2 depends on the day tank."),
    (240, "ridge", "The drip line depends on pump 3."),
    (205, "delta", "Pump 3 is in the workshop."),
    (160, "ridge", "Pump 3 is in bay 5."),
    (120, "delta", "The oil interval of pump 3 is 250 hours."),
    (70, "delta", "Generator 2 is in the south shed."),
    (45, "ridge", "The chlorine doser is in the pump house."),
    (12, "delta", "Pump 3 rattles above 40 Hz. Check the coupling bolts before you blame the bearing."),
    (8, "ridge", f"Pump 3 will move to the east well on {date.today() + timedelta(days=20)}."),
    (6, "ridge", "Spare seals for pump 3 are in the red crate, top shelf."),
)


def build_fleet(folder):
    """Leaves the store of the node "base" in `folder / "base"`."""
    now, stick = [time.time() - 340 * DAY_S], folder / "stick"

    def days_ago(days):
        now[0] = time.time() - days * DAY_S

    def sync(*names):
        for name in (*names, *names):
            nodes[name].sync(stick)

    nodes = {"base": Memory(folder / "base", name="base", clock=lambda: now[0])}
    for name in ("ridge", "delta", "ferry"):
        nodes[name] = Memory(folder / name, name=name, key=nodes["base"].fleet_key(), clock=lambda: now[0])
    for days, name, text in NOTES:
        days_ago(days)
        nodes[name].sync(stick)
        add(nodes[name], text, "ops")
        nodes[name].sync(stick)
        if days == 70:
            sync("ferry", "base")
    days_ago(3)
    filter_note = add(nodes["ridge"], "Backwash the sand filter weekly.", "ops", metadata={"tags": ["routine"]})
    sync("ridge", "delta")
    for days, name, how_often, place in ((2, "ridge", "Monday", "east shed"), (1, "delta", "Thursday", "boat house")):
        days_ago(days)
        nodes[name].update(filter_note, f"Backwash the sand filter every {how_often} at dawn.")
        add(nodes[name], f"The spare alternator is in the {place}.", "ops")
    days_ago(0.1)
    sync("ridge", "delta", "base")
    for memory in nodes.values():
        memory.close()
