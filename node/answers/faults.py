"""The report of faults: what is down, and how many failures each site had in each month."""

from collections import Counter

from mnemule.crdt.hlc import to_ms
from mnemule.node.answers.log.histories import history_of
from mnemule.node.answers.log.logbook import Logbook
from mnemule.node.answers.log.runs import Skimming
from mnemule.node.answers.log.things import DOWN, things_with
from mnemule.node.answers.log.topics import ANYTHING
from mnemule.node.answers.zones import month_of
from mnemule.node.base.windows import Window
from mnemule.node.results.answers import FaultReport, MonthsFailures, OpenFault


def report(logbook: Logbook, window: Window) -> FaultReport:
    """Returns the faults that are open at the end of the logbook, and the failures within a window."""
    faults = []
    failures: Counter[tuple[str | None, str]] = Counter()
    sites: dict[str, str | None] = {}  # "Ridge" and "ridge" are one site.
    has_several_circles = len(logbook.views.circles()) > 1
    for subject in things_with(logbook, ANYTHING, DOWN, Skimming()):
        history = history_of(subject.story)
        place = subject.place
        if place.site is None and has_several_circles:
            place = place._replace(site=place.circle)
        site = sites.setdefault(place.key[0], place.site)
        if outage := history.open_outage:
            thing = " ".join(filter(None, (place.machine, subject.name)))
            since = str(outage.start.entry.day)
            faults.append(OpenFault(site=site, thing=thing, since=since, note=outage.latest.entry.item))
        starts = (outage.start.entry for outage in history.outages)
        failures.update((site, month_of(entry.day)) for entry in starts if window.holds(to_ms(entry.happened_at)))
    faults.sort(key=lambda fault: (fault["site"] or "", fault["since"], fault["thing"]))
    months = [MonthsFailures(site=site, month=month, failures=count) for (site, month), count in failures.items()]
    months.sort(key=lambda row: (row["site"] or "", row["month"]))
    return FaultReport(open=faults, failures=months)
