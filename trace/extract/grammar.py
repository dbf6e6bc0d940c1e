"""A language's frames, compiled, and the choice of those that may fit a clause."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from mnemule.trace.extract.frames import BLANK, Frame, compile_frames, compile_tails
from mnemule.trace.extract.lexicon import CACHE_MAX_WORDS
from mnemule.trace.extract.memo import Memo
from mnemule.trace.extract.pack_files import Pack, Relation
from mnemule.trace.extract.words import BREAK, Word


class Grammar:
    def __init__(self, pack: Pack, relations: Mapping[str, Relation]) -> None:
        self.tails = compile_tails(pack, relations)
        # Each need of each frame is one bit, with a guard bit above the frame's run. Adding one at the bottom
        # of a run carries into the guard only if all its needs are met, so one addition tests every frame.
        self._met_by: defaultdict[str, int] = defaultdict(int)
        self._allowed_by: defaultdict[str, int] = defaultdict(int)
        self._guarded: dict[int, Frame] = {}
        self._ones = self._guards = self._always_allowed = position = 0
        for frame in compile_frames(pack, relations):
            self._ones |= 1 << position
            for need in frame.needs:
                for tag in need.tags:
                    self._met_by[tag] |= 1 << position
                for tag in need.after:
                    self._allowed_by[tag] |= 1 << position
                self._always_allowed |= (not need.after) << position
                position += 1
            self._guards |= 1 << position
            position += 1
            self._guarded[position] = frame
        self._masks = Memo(self._find_masks, CACHE_MAX_WORDS)
        self._distinct_masks = Memo[tuple[int, int], tuple[int, int]](lambda masks: masks, CACHE_MAX_WORDS)

    def _find_masks(self, tags: frozenset[str]) -> tuple[int, int]:
        """Returns the needs that a word meets, and those that the word after it may meet."""
        met, allowed = 0, self._always_allowed
        for tag in tags or [BLANK]:
            met |= self._met_by.get(tag, 0)
            allowed |= self._allowed_by.get(tag, 0)
        # Most words have the same as many others. Sharing them keeps them in the processor's cache.
        return self._distinct_masks[met, allowed]

    def frames_for(self, words: Sequence[Word]) -> list[Frame]:
        """Returns the frames all of whose needs the words meet, in the order to try them."""
        masks = self._masks
        met, allowed = 0, masks[BREAK.tags][1]
        for word in words:
            meets, allows = masks[word.tags]
            met |= meets & allowed
            allowed = allows
        guards = (met + self._ones) & self._guards
        frames = []
        while guards:
            position = guards.bit_length()
            frames.append(self._guarded[position])
            guards ^= 1 << position - 1
        frames.reverse()
        return frames
