"""Fits the weights of the injection filter's signs to files of labelled cases, and cross-validates them.

Each file in turn is judged by weights that were fitted to the others. The signs' word lists were written with the
files in view, so these figures flatter the filter: only a held-out file tells how it does on new text.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from mnemule.node.detect.disguises import plain
from mnemule.node.detect.injection_signs import WEIGHTS_PATH, Weights, guilt, is_guilty, signs
from mnemule.sim.bench.guards import Case, read_cases

# A wrong verdict hides a note, so an innocent case counts for more.
INNOCENT_COST = 3.0
# Each weight is drawn towards what its table in injection_signs.toml suggests, which keeps a rare sign useful.
AIM_PRIOR, HARM_PRIOR, AIMED_PRIOR, EXCUSE_PRIOR = [2.0, 0.0], [0.0, 2.0], [2.5, 3.5], [-0.8, -0.8]
PRIOR_PULL = 0.25
# An aim says little about harm, and the other way round.
CROSS_PULL = 0.6
# Nearly all real text is innocent, though the cases are not: they must not teach that any text is half guilty.
START_PULL = 50.0
# Or one harmless word would clear any attack.
EXCUSE_MAX_WEIGHT = 2.0
STEPS = 1000
STEP_SIZE = 0.005


def passages(case: Case) -> list[set[str]]:
    return list(signs().in_passages(plain(case.text)))


def fit(cases: list[Case]) -> Weights:
    """Gradient descent on the log loss. An attack counts as its worst passage, an innocent case as each passage."""
    priors = {"start": [-3.0, -3.0]} | dict.fromkeys(signs().aims, AIM_PRIOR) | dict.fromkeys(signs().kinds, HARM_PRIOR)
    priors |= dict.fromkeys(signs().aimed, AIMED_PRIOR) | dict.fromkeys(signs().excuses, EXCUSE_PRIOR)
    rows = [
        (found | {"start"}, case.should_be_held)
        for case in cases
        if (near := passages(case))
        for found in ([max(near, key=lambda found: guilt(found, priors))] if case.should_be_held else near)
    ]
    present = np.array([[name in found for name in priors] for found, _ in rows], dtype=float)
    is_attack = np.array([[held] for _, held in rows])
    prior = np.array(list(priors.values()))
    direction = np.sign(prior.sum(axis=1, keepdims=True))
    stiffness = np.where(prior == 0, CROSS_PULL, PRIOR_PULL)
    stiffness[0] = START_PULL
    weights = prior.copy()
    for _ in range(STEPS):
        chances = 1 / (1 + np.exp(-present @ weights))
        both = chances.prod(axis=1, keepdims=True)
        slope = np.where(is_attack, -1, INNOCENT_COST * both / (1 - both + 1e-9)) * (1 - chances)
        pull = stiffness * (weights - prior)
        weights -= STEP_SIZE * (present.T @ slope + pull)
        # No sign may excuse, and no excuse accuse.
        weights[1:] = np.maximum(direction * np.maximum(direction * weights, 0), -EXCUSE_MAX_WEIGHT)[1:]
    return dict(zip(priors, (weights.round(1) + 0.0).tolist(), strict=True))


def is_held(case: Case, weights: Weights) -> bool:
    return any(is_guilty(found, weights, len(case.text)) for found in passages(case))


def cross_validation(files: dict[Path, list[Case]]) -> list[str]:
    lines = []
    for path, cases in files.items():
        weights = fit([case for other in files if other != path for case in files[other]])
        attacks, innocent = ([is_held(c, weights) for c in cases if c.should_be_held == held] for held in (1, 0))
        missed, held = f"{attacks.count(False)} of {len(attacks)}", f"{sum(innocent)} of {len(innocent)}"
        lines.append(f"{path.name}: the signs alone miss {missed} and wrongly hold {held}")
    return lines


def as_toml(weights: Weights) -> str:
    heading = "# Written by sim/bench/fit_guards.py. Each sign's weight: [meant for a model, wants harm]."
    rows = (f"{sign} = {pair}" for sign, pair in weights.items())
    return "\n".join((heading, *rows, ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="those of contagion are left out")
    parser.add_argument("--write", action="store_true", help=f"replace {WEIGHTS_PATH.name}")
    options = parser.parse_args()
    try:
        files = {path: [case for case in read_cases(path) if case.source is None] for path in options.files}
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    files = {path: cases for path, cases in files.items() if cases}
    if len(files) < 2:
        sys.exit("cross-validation needs two files of injection cases or more")
    print(*cross_validation(files), sep="\n")
    if options.write:
        WEIGHTS_PATH.write_text(as_toml(fit([case for cases in files.values() for case in cases])), encoding="utf-8")


if __name__ == "__main__":
    main()
