"""The state of one managed run: a world of cards, the cards that thieves have, and the model that they are held to."""

from collections.abc import Callable, Iterable

from mnemule.sim.fleet.card import Card
from mnemule.sim.fleet.world import Sample, World, tags_in
from mnemule.sim.managed import probes
from mnemule.sim.managed.acts import Marks
from mnemule.sim.managed.model import Model, View
from mnemule.sim.managed.probes import IN_ROSTER, Header, Holding
from mnemule.transport.circle_envelope import Seal


class Fleet:
    def __init__(self, world: World) -> None:
        self.world = world
        self.chance = world.chance
        self.tell = world.tell
        self.model = Model()
        self.root_key = ""
        self.fingerprint = ""
        self.cards = world.cards
        self.stolen = world.stolen
        self.seals: dict[str, Seal] = {}  # Each member's keys, by its name.
        self.unsettled: set[str] = set()  # The cards that may have work left over from a power cut.
        self.newcomers = 0
        self.headers: dict[bytes, Header] = {}
        self.circle_of_tag: dict[bytes, str] = {}
        self.forged_tags: set[bytes] = set()
        self.last_seen: dict[str, Holding] = {}  # By a card's label.
        self.written_on: dict[bytes, str] = {}  # For each op, the label of the card that wrote it.
        self.reached_an_admin: set[bytes] = set()
        self.inspected: set[bytes] = set()  # The envelopes whose recipients have been checked.
        self._views: dict[Marks, View] = {}

    def new_card(self, name: str, key: str | None = None) -> Card:
        card = self.world.new_card(name, key)
        self.look(card)
        return card

    def look(self, card: Card) -> list[bytes]:
        """Notes what the card holds now, and returns the ops that it has written since the last look."""
        self.last_seen[card.label], written = probes.holding(card, self.headers)
        for op_id in written:
            self.model.authors[op_id] = self.headers[op_id].author
            self.written_on[op_id] = card.label
        return written

    def mark(self, written: list[bytes], kind: str) -> bytes:
        """Returns the first op of this kind. Others may follow it that the device wrote of its own accord."""
        return next(op_id for op_id in written if self.headers[op_id].kind == kind)

    def held(self, card: Card) -> Marks:
        return self.last_seen[card.label].ops

    def view(self, card: Card) -> View:
        return self.view_of(self.held(card))

    def view_of(self, held: Marks) -> View:
        """The model has to know of every call among these ops, since the view is kept."""
        if held not in self._views:
            self._views[held] = self.model.view(held)
        return self._views[held]

    def truth(self) -> View:
        """Returns the view of a device that held all that the honest cards do."""
        return self.view_of(frozenset().union(*map(self.held, self.cards)))

    def roles(self, card: Card) -> dict[str, str]:
        """Returns the roles that the card has to believe it has."""
        return self.view(card).roster.roles(card.name)

    def is_admin(self, card: Card) -> bool:
        return card.name in self.view(card).roster.admins

    def any_card(self, suits: Callable[[Card], object], among: Iterable[Card] | None = None) -> Card | None:
        """Returns a card that suits. By default, it may be a stolen one."""
        cards = [card for card in ([*self.cards, *self.stolen] if among is None else among) if suits(card)]
        return self.chance.choice(cards) if cards else None

    def some_card(self) -> Card:
        return self.chance.choice([*self.cards, *self.stolen])

    def has_left_a_circle(self, card: Card) -> bool:
        """Whether the card was in a circle that it is out of now, and so may have changes to hand over."""
        return not self.model.ever_in[card.name] <= self.truth().roster.roles(card.name).keys()

    def tags_held_by(self, card: Card) -> set[bytes]:
        writes = (write for note in self.model.notes.values() for write in note.writes)
        return set(tags_in(write.text or "" for write in writes if write.mark in self.held(card)))

    def new_tag(self, circle: str) -> str:
        tag = self.world.new_tag()
        self.circle_of_tag[tag.encode()] = circle
        return tag

    def ops_in(self, card: Card, circle: str) -> Marks:
        return frozenset(op_id for op_id in self.held(card) if self.headers[op_id].circle == circle)

    def sample(self) -> None:
        """Notes how far the members of each circle are from holding the same ops."""
        roster = self.truth().roster
        shares, states = [], 1
        for circle in (IN_ROSTER, *sorted(roster.circles)):
            members = [card for card in self.cards if card.name in roster.members]
            inside = [card for card in members if circle == IN_ROSTER or circle in roster.roles(card.name)]
            holdings = [self.ops_in(card, circle) for card in inside]
            if everything := frozenset().union(*holdings):
                shares += [len(ops) / len(everything) for ops in holdings]
                states = max(states, len(set(holdings)))
        spread = sum(shares) / len(shares) if shares else 1.0
        self.world.samples.append(Sample(len(self.world.samples), spread, states))
