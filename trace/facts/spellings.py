"""The spellings under which the facts about one thing may be filed.

The views file a fact by a hash of its subject as it was written, and a hash can't be searched for its likes. So the
usual spellings of a name are each looked up. `crdt/names.py` has the rule that they all follow.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mnemule.crdt.names import NUMBER_WORDS, is_short_for, name_key

SHORT_FORM_MAX_LETTERS = 4

_NUMBERED = re.compile(r"(\D+) (\d+[a-z]?)((?: .*)?)")
_PLAIN_JOINTS = (" ", "", "-")
_SIGNED_JOINTS = ("_", "#", " #", " # ", " no.", " no. ", " no ", " nr ", " nr. ", " number ")
_LEADING_SIGNS = ("no. ", "no.", "no ", "#", "number ")
# The kinds of thing whose short forms are followed. From "P-3" alone, nothing else could lead to "pump 3".
_KINDS = """
    access point, actuator, air conditioner, air handling unit, aisle, alternator, ambulance, antenna, autoclave,
    battery, bay, bed, belt, berth, blower, boat, boiler, borehole, breaker, building, burner, cabin, cabinet, camera,
    centrifuge, charger, chiller, circuit, compressor, concentrator, condenser, container, controller, conveyor, cooler,
    crane, crusher, cylinder, diesel generator, dock, door, drill, dryer, elevator, engine, excavator, extruder, fan,
    feeder, field, filter, forklift, freezer, fridge, furnace, gate, gateway, gearbox, generator, genset, greenhouse,
    handpump, heater, hive, hoist, hopper, incubator, inverter, kiln, laptop, lathe, lift, line, loader, machine,
    main engine, meter, mill, mixer, monitor, motor, node, oven, paddock, panel, press, printer, probe, pump, purifier,
    rack, radio, reactor, refrigerator, relay, reservoir, robot, room, router, scanner, sensor, separator, server, shed,
    silo, station, steriliser, sterilizer, switch, tank, thruster, tower, tractor, trailer, transformer, truck, turbine,
    unit, valve, van, vehicle, ventilator, ward, well, winch, zone
"""
_LISTED_KINDS = dict.fromkeys(" ".join(kind.split()) for kind in _KINDS.split(","))


class Thing(NamedTuple):
    """A subject or a value, and the other names that are taken to mean it."""

    key: str  # Of its fullest name.
    short_keys: tuple[str, ...] = ()


def spellings(key: str) -> list[str]:
    """Returns the usual ways to write a name, folded. The key itself comes first."""
    if not (match := _NUMBERED.fullmatch(key)):
        return [key, f"the {key}"]
    kind, number, rest = match.groups()
    numbers = [number, f"0{number}", f"00{number}"]
    found = [f"{kind}{joint}{digits}{rest}" for digits in numbers for joint in _PLAIN_JOINTS]
    if _full_kinds(kind):
        return found  # Nobody writes "No. 3 P".
    found += [f"{kind}{joint}{number}{rest}" for joint in _SIGNED_JOINTS]
    found.append(f"the {key}")
    if not rest:
        found += [f"{sign}{number} {kind}" for sign in _LEADING_SIGNS]
        found += [f"{kind} {word}" for value, word in enumerate(NUMBER_WORDS, 1) if str(value) == number]
    return found


def short_forms(key: str) -> list[str]:
    """Returns the keys that may be short for a name."""
    return _renamed(key, _short_kinds)


def related_keys(key: str) -> list[str]:
    """Returns the keys that a name may be short for, and those that may be short for it."""
    return [*_renamed(key, _full_kinds), *short_forms(key)]


def thing_named(name: str, is_known: Callable[[str], bool], differ: Callable[[str, str], bool]) -> Thing:
    """Returns the thing that a name means.

    `is_known` says whether there are facts under a key, and `differ` whether a short form was said not to be a thing.
    """

    def fullest(key: str) -> str:
        fitting = list(filter(is_known, _renamed(key, _full_kinds)))
        return fitting[0] if len(fitting) == 1 and not differ(key, fitting[0]) else key

    key = fullest(name_key(name))
    short_keys = list(filter(is_known, short_forms(key)))
    if short_keys and not is_known(key):
        # Only "P-3" has been written of. Whoever asks for pump 3 means that, unless it is another thing's short form.
        return Thing(key, tuple(short for short in short_keys if fullest(short) == short and not differ(short, key)))
    return Thing(key, tuple(short for short in short_keys if fullest(short) == key))


def _renamed(key: str, other_kinds: Callable[[str], list[str]]) -> list[str]:
    match = _NUMBERED.fullmatch(key)
    return [f"{other} {match[2]}{match[3]}" for other in other_kinds(match[1])] if match else []


def _short_kinds(kind: str) -> list[str]:
    """Returns the short forms of a kind, if it is a listed one."""
    return _short_forms_of(kind) if kind in _LISTED_KINDS else []


def _full_kinds(form: str) -> list[str]:
    """Returns the kinds that a short form may stand for."""
    if not form.isascii():
        return []
    return _full_kinds_by_form(form[0]).get(form, [])


@cache
def _full_kinds_by_form(letter: str) -> dict[str, list[str]]:
    """Returns the kinds for each short form with this first letter. Working out all of them would slow every start."""
    found: dict[str, list[str]] = {}
    for kind in _LISTED_KINDS:
        if kind.startswith(letter):
            for form in _short_forms_of(kind):
                found.setdefault(form, []).append(kind)
    return found


@cache
def _short_forms_of(kind: str) -> list[str]:
    """Returns a kind's first letters, its consonants and its initials."""
    if " " in kind:
        forms = {"".join(word[0] for word in kind.split())}
    else:
        forms = {kind[:length] for length in range(1, SHORT_FORM_MAX_LETTERS + 1)}
        forms.add(kind[0] + re.sub("[aeiou]", "", kind[1:]))
    return sorted(form for form in forms if form not in _LISTED_KINDS and is_short_for(f"{form} 1", f"{kind} 1"))
