"""Which events an entry tells of, as crews write them."""

import pytest

from mnemule.node.answers.language.event_rules import read_clauses
from mnemule.node.answers.language.texts import read_text


def events(entry):
    return {event.value for clause in read_clauses(read_text(entry)) for event in clause.events}


@pytest.mark.parametrize(
    "entry",
    [
        "Pump 3 broke down",
        "PUMP 3 U/S",
        "pump 3 not wkg",
        "Pump 3 isn't working",
        "pump 3 stopped working",
        "BUCKET WON'T OPEN",
        "Autoclave not reaching temperature",
        "No. 2 A/E tripped",
        "Lost robot 3 today",
        "pump 3 faield",
        "pump 3 out of svc",
        "web01 unreachable",
        "The print service crashed",
        "Cow 74 has mastitis",
        "Pumpe 3 ist ausgefallen",
        "La bomba 3 no funciona",
        "La pompe 3 est en panne",
    ],
)
def test_a_fault(entry):
    assert events(entry) == {"fault"}


@pytest.mark.parametrize(
    "entry",
    [
        "Pump 3 still down",
        "pump 3 remains out of service",
        "Pump 3 still off",
        "Pump 3 not yet fixed",
        "No progress on pump 3",
        "Bomba 3 sigue averiada",
    ],
)
def test_still_down(entry):
    assert events(entry) == {"still_down"}


@pytest.mark.parametrize(
    "entry",
    ["Pump 3 repaired", "PUMP 3 BACK IN SERVICE", "pump 3 running again", "Pump 3 no longer down", "pump 3 rprd"],
)
def test_mended(entry):
    assert events(entry) - {"working"} == {"mended"}


@pytest.mark.parametrize(
    "entry",
    [
        "Pump 3 serviced",
        "PM done on pump 3",
        "Pump 3 PM closed out",
        "500 HR SERVICE",
        "Planned maint. on pump 3 complete",
        "Pump 3 serviced next due in June",
    ],
)
def test_a_service(entry):
    assert events(entry) == {"service"}


@pytest.mark.parametrize(
    "entry", ["REPL. ALT BELT", "C/O TURBO", "R/R GASKET", "Pump 3 got a new valve", "oil chaanged"]
)
def test_a_part(entry):
    assert "part" in events(entry)


@pytest.mark.parametrize(
    "entry",
    [
        "Pump 3 service overdue",
        "PM on pump 3 NOT done",
        "Pump 3 service: postponed",
        "Pump 3 will be serviced tomorrow",
        "Book service for pump 3",
        "Came to service pump 3",
        "Pump 3 needs a new belt",
        "New belt for pump 3 ordered",
        "NEW BUCKET TOOTH REQUIRED",
        "If pump 3 fails, call Ana",
        "Is pump 3 down?",
        "Pump 3 did not fail",
        "No leaks or failures",
        "Pump 3 stopped leaking",
        "Invoice for the repair of pump 3",
        "Simulated a failure of pump 3",
        "Ana is working on pump 3",
        "Left the site at 3 pm",
        "Lost the key to pump 3",
        "Hung a sign on pump 3",
        "Boiler 1 drained down",
        "Overspeed trip tested",
        "Wrote down the number",
        "Report filed for pump 3",
        "The filter is soiled",
    ],
)
def test_what_has_not_happened_is_no_event(entry):
    assert events(entry) == set()


def test_a_planned_stop_is_no_fault():
    assert "fault" not in events("Pump 3 down for maintenance") | events("Planned outage of pump 3")
