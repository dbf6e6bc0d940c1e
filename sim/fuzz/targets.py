"""The targets by name, each with the inputs to start from."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from mnemule.sim.fuzz import envelopes, guards, managed, ops, parsers


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]

    def cases(self, seed: int, count: int) -> Iterator[bytes]:
        """Blind mutations of the seeds, for where there is no fuzzer."""
        chance, seeds = random.Random(seed), self.seeds()
        for _ in range(count):
            case = bytearray(chance.choice(seeds))
            for _ in range(chance.randint(1, 3)):
                at, donor = chance.randrange(len(case) + 1), chance.choice((*seeds, chance.randbytes(8)))
                start = chance.randrange(len(donor))
                case[at : at + chance.randrange(4)] = donor[start : start + chance.randrange(6)]
            yield bytes(case)


def _texts(*texts: str) -> Callable[[], list[bytes]]:
    return partial(list, [text.encode() for text in texts])


def _noise() -> list[bytes]:
    return [random.Random(seed).randbytes(40 + 4 * seed) for seed in range(100)]


TARGETS = {
    "envelope": Target(envelopes.envelope, envelopes.envelope_seeds),
    "labels": Target(envelopes.labels, _noise),
    "op": Target(ops.op, _noise),
    "fleet": Target(ops.fleet, _noise),
    "dates": Target(parsers.dates, _texts(*parsers.DATES)),
    "extractor": Target(parsers.extractor, _texts(*parsers.MESSAGES)),
    "filters": Target(parsers.filters, _texts(*parsers.FILTERS)),
    "rule": Target(parsers.rule, _texts(*parsers.RULES)),
    "importer": Target(parsers.importer, parsers.importer_seeds),
    "guards": Target(guards.guards, _texts(*guards.NOTES)),
    "circle-envelope": Target(managed.circle_envelope, managed.envelope_seeds),
    "roster": Target(managed.roster, _noise),
    "answers": Target(managed.answers, _noise),
    "paper": Target(managed.paper, managed.paper_seeds),
    "certificate": Target(managed.certificate, managed.certificate_seeds),
}
