"""`mnemule sim`."""

import shutil
from contextlib import closing
from typing import TYPE_CHECKING

import click

from mnemule.node.cli import output
from mnemule.sim.fleet.scenario import DEFAULT_NODES, DEFAULT_STEPS, Route, Scenario, Theme

if TYPE_CHECKING:
    from mnemule.sim.fleet.simulation import Outcome


@click.command()
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The seed, or the first of them.")
@click.option("--seeds", type=click.IntRange(1), default=1, show_default=True, help="How many seeds to run in a row.")
@click.option("--nodes", type=click.IntRange(2), default=DEFAULT_NODES, show_default=True, help="Nodes at the start.")
@click.option("--steps", type=click.IntRange(1), default=DEFAULT_STEPS, show_default=True, help="Steps with faults.")
@click.option("--heal-by", type=click.Choice(list(map(str, Route))), help="The route that heals. Default: by the seed.")
@click.option("--theme", type=click.Choice(list(map(str, Theme))), help="Favour the actions of this feature.")
@click.option("--managed", is_flag=True, help="Simulate a managed fleet, with circles, admins and thieves.")
@click.option("--events", is_flag=True, help="Also list what happened at each step.")
@click.option("--json", "as_json", is_flag=True, help="Print a list with each run's outcome as JSON.")
def sim(
    seed: int,
    seeds: int,
    nodes: int,
    steps: int,
    heal_by: str | None,
    theme: str | None,
    managed: bool,
    events: bool,
    as_json: bool,
) -> None:
    """Run a simulated fleet through faults, heal it, and check it. No store of yours is touched."""
    from mnemule.sim.fleet.simulation import simulate  # `mnemule --help` loads this file too.

    if managed and theme:
        raise click.UsageError("the themes are for an open fleet; leave out --theme or --managed")
    failures, records = 0, []
    route, favoured = Route(heal_by) if heal_by else None, Theme(theme) if theme else None
    with closing(output.ProgressBars()) as bars:
        for done in range(seeds):
            bars("Seeds", done, seeds)
            outcome = simulate(Scenario(seed + done, nodes, steps, route, favoured, managed), bars)
            failures += outcome.failure is not None
            if as_json:
                records.append(_record(outcome, events, with_samples=seeds == 1))
            elif seeds == 1 or events or outcome.failure:
                bars.close()
                _show(outcome, events, with_chart=seeds == 1)
    if as_json:
        output.show_json(records)
    elif seeds > 1:
        output.show(f"Seeds {seed} to {seed + seeds - 1}: {seeds - failures:,} passed, {failures:,} failed.")
    click.get_current_context().exit(1 if failures else 0)


def _record(outcome: "Outcome", with_events: bool, with_samples: bool) -> dict[str, object]:
    return {
        "seed": outcome.scenario.seed,
        "failure": outcome.failure,
        "replay": outcome.scenario.command,
        "healed_by": outcome.route,
        "healing_rounds": outcome.healing_rounds,
        "ops": outcome.ops,
        "fingerprint": outcome.fingerprint,
        **({"samples": [sample._asdict() for sample in outcome.samples]} if with_samples else {}),
        **({"events": outcome.events} if with_events else {}),
    }


def _show(outcome: "Outcome", with_events: bool, with_chart: bool) -> None:
    from mnemule.sim.fleet import chart

    if with_events:
        output.show("\n".join(outcome.events))
    if with_chart and outcome.samples:
        output.show("\n".join(chart.draw(outcome.samples, outcome.scenario.steps, shutil.get_terminal_size().columns)))
    output.show(outcome.verdict)
