"""Each test breaks the product in one way, and the simulator has to notice."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mnemule.crdt import chains, erasure, folds, hlc, notes
from mnemule.crdt.errors import DiskFullError
from mnemule.crdt.ops import Kind
from mnemule.crdt.opset import OpSet, Stretch
from mnemule.node.admin import retention
from mnemule.node.core import index_source
from mnemule.node.experience import distillation
from mnemule.node.experience import folds as experience_folds
from mnemule.node.fleet import keys
from mnemule.node.notes import changes
from mnemule.sim.fleet import promises
from mnemule.sim.fleet.promises import NOTHING_BACK, NOTHING_MISSING, TEXT_GONE
from mnemule.sim.fleet.scenario import Route, Scenario, Theme
from mnemule.sim.fleet.simulation import simulate
from mnemule.spool import exchange, files, folder, inbox, outbox, own_receipt, purges, stock
from mnemule.trace import store
from mnemule.trace.write import crossings, intake, misdated, writer
from mnemule.trace.write.seal import seal

SEARCH_MAX_SEEDS = 200


def heads_are_a_plain_version_vector(monkeypatch):
    def held_by(self, heads, own_node):
        branches = ((branch, head) for head in heads for branch in self.of(head.chain))
        return OpSet(Stretch(branch.number, branch.first, min(branch.last, head.seq)) for branch, head in branches)

    monkeypatch.setattr(chains.Chains, "held_by", held_by)


def the_last_writer_wins_in_silence(monkeypatch):
    monkeypatch.setattr(notes.Note, "losers", lambda self, register: [])


def a_delete_beats_a_concurrent_write(monkeypatch):
    live = property(lambda self: all(write.op.claims.kind != Kind.DELETE for write in self.frontier))
    monkeypatch.setattr(notes.Note, "live", live)


def a_delete_names_no_earlier_write(monkeypatch):
    seen_by_next = notes.Note.seen_by_next

    def forgetful(note, registers):
        return () if registers is note.versions else seen_by_next(note, registers)

    monkeypatch.setattr(notes.Note, "seen_by_next", forgetful)


def an_erasure_misses_notes_on_their_way(monkeypatch):
    monkeypatch.setattr(intake, "without_erased", lambda views, run: run)


def a_user_stays_erased_for_ever(monkeypatch):
    is_erased = erasure.is_erased

    def blind(op, pills_aimed_at):
        return is_erased(op._replace(claims=op.claims._replace(erasures=())), pills_aimed_at)

    monkeypatch.setattr(erasure, "is_erased", blind)


def freed_pages_keep_erased_text(monkeypatch):
    monkeypatch.setattr(store.Store, "scrub", lambda self, purge_index: None)


def spools_are_not_purged(monkeypatch):
    monkeypatch.setattr(purges.Purge, "clean", lambda self, spool: None)


def files_are_not_flushed(monkeypatch):
    monkeypatch.setattr(folder, "publish", lambda files, path, chunks, mode: files.write(path, chunks, mode))


def a_damaged_file_counts_as_present(monkeypatch):
    def trusted(self, spool):
        parcels = (item for item in spool.items() if isinstance(item.label, stock.Manifest))
        return [(item, self.holding(item, item.label)) for item in parcels]

    monkeypatch.setattr(stock.Stock, "trusted", trusted)


def files_are_flushed_only_before_their_rename(monkeypatch):
    def publish(disk, path, chunks, mode):
        temporary = path.with_name(files.temporary_name(path.name))
        disk.write(temporary, chunks, mode)
        disk.flush(temporary)
        disk.rename(temporary, path)

    monkeypatch.setattr(folder, "publish", publish)


def a_purged_file_goes_without_its_pill(monkeypatch):
    monkeypatch.setattr(purges.Purge, "_lacking_pills", lambda self, spool: [])


def a_new_key_needs_room_for_a_second_copy(monkeypatch):
    monkeypatch.setattr(outbox.Outbox, "make_room", lambda self: None)


def a_failed_rewrite_is_not_tried_again(monkeypatch):
    scrub = store.Store.scrub

    def once(self, *given):
        try:
            scrub(self, *given)
        except DiskFullError:
            self.revise({store.SCRUB_DUE: lambda due: 0})

    monkeypatch.setattr(store.Store, "scrub", once)


def a_file_that_comes_back_is_resealed_again(monkeypatch):
    monkeypatch.setattr(purges.Purge, "_is_replaced", lambda self, spool, item, purged: False)


def a_file_that_comes_back_is_not_recognised(monkeypatch):
    serials = itertools.count()
    monkeypatch.setattr(purges, "_fingerprint", lambda item: next(serials).to_bytes(6))


def a_rotation_leaves_no_notice(monkeypatch):
    monkeypatch.setattr(outbox.Outbox, "leave_notices", lambda self: None)


def a_notice_under_any_key_is_heeded(monkeypatch):
    def heed_notices(endpoint, spools):
        for spool, key in itertools.product(spools, endpoint.keyring.keys):
            for _, notice in spool.notices(key):
                inbox.heed(endpoint.replica, endpoint.keyring.current, notice)

    monkeypatch.setattr(exchange, "heed_notices", heed_notices)


def every_sync_writes_a_receipt(monkeypatch):
    def leave_receipt(endpoint, spool, standing, thin_link):
        own_receipt.leave_receipt(endpoint, spool, standing._replace(lacking=endpoint.random(4)), thin_link)

    monkeypatch.setattr(exchange, "leave_receipt", leave_receipt)


def the_clock_adopts_any_stamp(monkeypatch):
    # Each of these three bounds is enough to keep a stamp of the year 2100 out.
    monkeypatch.setattr(hlc, "horizon_ms", lambda wall_ms: hlc.LATEST_MS)
    monkeypatch.setattr(hlc, "TOLERANCE_MS", hlc.LATEST_MS)
    monkeypatch.setattr(hlc, "PLAUSIBLE_UNTIL_MS", hlc.LATEST_MS)


def a_release_covers_what_it_never_saw(monkeypatch):
    judged = notes._judged

    def lenient(note):
        return judged(note)._replace(flags=[]) if note.remarks_of(Kind.RELEASE) else judged(note)

    monkeypatch.setattr(notes, "_judged", lenient)


def an_update_slips_out_of_the_sandbox(monkeypatch):
    screened = changes.screened_update
    monkeypatch.setattr(changes, "screened_update", lambda *given: seal(screened(*given)._replace(sandboxed=False)))


def the_index_misses_a_release(monkeypatch):
    touched_at = index_source.TraceSource._notes_touched_at

    def deaf(self, position):
        op = self._views.log.sound_op(position)
        return () if op and op.claims.kind == Kind.RELEASE else touched_at(self, position)

    monkeypatch.setattr(index_source.TraceSource, "_notes_touched_at", deaf)


def the_last_trial_stands_for_all(monkeypatch):
    trials = notes.Note.trials.fget
    monkeypatch.setattr(notes.Note, "trials", property(lambda note: trials(note._replace(remarks=note.remarks[-1:]))))


def a_trial_is_written_twice(monkeypatch):
    trial = writer.Writer.trial
    monkeypatch.setattr(writer.Writer, "trial", lambda *given: [trial(*given), trial(*given)][-1])


def each_node_distils_a_link_of_its_own(monkeypatch):
    derived_id, serials = distillation._derived_id, itertools.count()
    monkeypatch.setattr(distillation, "_derived_id", lambda *parts: derived_id(*parts, next(serials)))


def folding_deletes_every_copy(monkeypatch):
    monkeypatch.setattr(experience_folds, "Kind", SimpleNamespace(**{**Kind.__members__, "REPEAT": Kind.DELETE}))


def a_fold_outweighs_a_delete_of_every_copy(monkeypatch):
    monkeypatch.setattr(folds, "settled", lambda note, look_up: note)


def a_pinned_episode_goes_with_its_month(monkeypatch):
    monkeypatch.setattr(writer.Writer, "keep", lambda self, note: None)


def retention_ignores_pins(monkeypatch):
    monkeypatch.setattr(retention, "_is_pinned", lambda note: False)


def retention_is_a_month_early(monkeypatch):
    going = retention._going
    monkeypatch.setattr(retention, "_going", lambda pieces, bounds, now: going(pieces, bounds, now + 31 * hlc.DAY_MS))


def spools_keep_dropped_months(monkeypatch):
    def only_erased(self, runs):
        with self.read() as views:
            return [intake.without_erased(views, run) for run in runs]

    monkeypatch.setattr(store.Store, "without_erased", only_erased)


def an_erasure_destroys_a_later_note(monkeypatch):
    monkeypatch.setattr(crossings.Crossings, "hold_late_notes", lambda self, struck: None)


def an_erasure_spares_every_note_on_its_way(monkeypatch):
    monkeypatch.setattr(erasure, "is_clearly_later", lambda later, earlier: True)


def a_drop_takes_unseen_episodes(monkeypatch):
    monkeypatch.setattr(misdated, "keep_fresh_episodes", lambda writer, drops: None)


def a_new_key_leaves_no_record(monkeypatch):
    monkeypatch.setattr(keys, "record_key_change", lambda node, detail: None)


# The bug, the promise that it breaks, and where to start looking. The start only saves time.
PLANTED = [
    (heads_are_a_plain_version_vector, NOTHING_MISSING, Scenario(29, heal_by=Route.MESH)),
    (the_last_writer_wins_in_silence, promises.CONCURRENT_VALUES, Scenario(7)),
    (a_delete_beats_a_concurrent_write, NOTHING_MISSING, Scenario(3)),
    (an_erasure_misses_notes_on_their_way, TEXT_GONE, Scenario(4)),
    (a_delete_names_no_earlier_write, NOTHING_BACK, Scenario(35)),
    (a_user_stays_erased_for_ever, "exports are byte-equal", Scenario(23)),
    (freed_pages_keep_erased_text, TEXT_GONE, Scenario(2)),
    (spools_are_not_purged, TEXT_GONE, Scenario(1)),
    (files_are_not_flushed, promises.ONE_TRIP, Scenario(7)),
    (a_damaged_file_counts_as_present, promises.ONE_TRIP, Scenario(93, steps=120)),
    (files_are_flushed_only_before_their_rename, promises.ONE_TRIP, Scenario(7)),
    (a_purged_file_goes_without_its_pill, promises.FULL_STICK_CARRIES, Scenario(28)),
    (a_new_key_needs_room_for_a_second_copy, promises.FULL_STICK_CARRIES, Scenario(14)),
    (a_failed_rewrite_is_not_tried_again, TEXT_GONE, Scenario(19)),
    (a_file_that_comes_back_is_resealed_again, promises.IDLE_IS_STILL, Scenario(23, heal_by=Route.HUB)),
    (a_file_that_comes_back_is_not_recognised, promises.KEPT_TEXT_IS_REPORTED, Scenario(23, heal_by=Route.HUB)),
    (a_rotation_leaves_no_notice, promises.OLD_KEY_STOPS, Scenario(15)),
    (a_notice_under_any_key_is_heeded, promises.CURRENT_KEY_WORKS, Scenario(6)),
    (every_sync_writes_a_receipt, promises.IDLE_IS_STILL, Scenario(1)),
    (the_clock_adopts_any_stamp, "a right clock dates notes rightly", Scenario(31)),
    (a_release_covers_what_it_never_saw, promises.HELD_IS_HIDDEN, Scenario(4, steps=120, theme=Theme.GUARDS)),
    (an_update_slips_out_of_the_sandbox, promises.HELD_IS_HIDDEN, Scenario(31, theme=Theme.GUARDS)),
    (the_index_misses_a_release, promises.CLEARED_IS_SHOWN, Scenario(0, theme=Theme.GUARDS)),
    (the_last_trial_stands_for_all, promises.TRIALS_ADD_UP, Scenario(2, theme=Theme.EXPERIENCE)),
    (a_trial_is_written_twice, promises.TRIALS_ADD_UP, Scenario(1, theme=Theme.EXPERIENCE)),
    (each_node_distils_a_link_of_its_own, promises.DISTILLED_ONCE, Scenario(5, theme=Theme.EXPERIENCE)),
    (folding_deletes_every_copy, promises.FOLDING_KEEPS_ONE, Scenario(1, theme=Theme.EXPERIENCE)),
    (a_fold_outweighs_a_delete_of_every_copy, NOTHING_BACK, Scenario(2, theme=Theme.EXPERIENCE)),
    (a_pinned_episode_goes_with_its_month, NOTHING_MISSING, Scenario(6, theme=Theme.RETENTION)),
    (retention_ignores_pins, promises.RETENTION_IN_BOUNDS, Scenario(16, theme=Theme.RETENTION)),
    (retention_is_a_month_early, promises.RETENTION_IN_BOUNDS, Scenario(0, theme=Theme.RETENTION)),
    (spools_keep_dropped_months, TEXT_GONE, Scenario(8, theme=Theme.RETENTION)),
    (an_erasure_destroys_a_later_note, promises.LATE_NOTE_IS_HELD, Scenario(4)),
    (an_erasure_spares_every_note_on_its_way, TEXT_GONE, Scenario(4)),
    (a_drop_takes_unseen_episodes, promises.UNSEEN_EPISODE_LIVES, Scenario(2, theme=Theme.RETENTION)),
    (a_new_key_leaves_no_record, promises.TRAIL_IS_WHOLE, Scenario(2)),
]


@pytest.mark.parametrize(("plant", "promise", "start"), PLANTED, ids=[plant.__name__ for plant, _, _ in PLANTED])
def test_the_simulator_catches(plant, promise, start, monkeypatch):
    with monkeypatch.context() as patches:
        plant(patches)
        outcomes = (simulate(replace(start, seed=start.seed + offset)) for offset in range(SEARCH_MAX_SEEDS))
        caught = next((outcome for outcome in outcomes if (outcome.failure or "").startswith(promise)), None)
    assert caught
    assert simulate(caught.scenario).failure is None
