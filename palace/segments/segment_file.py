"""A segment as the header and arrays of a file."""

from mnemule.palace.segments import container
from mnemule.palace.segments.container import Contents, Pieces, UnusableSegmentError
from mnemule.palace.segments.labels import LABELS_VERSION
from mnemule.palace.segments.segment import Columns, Directory, Postings, Segment, Span
from mnemule.palace.text.analysis import ANALYSIS_VERSION

_ANALYSIS = f"{ANALYSIS_VERSION} labels {LABELS_VERSION}"


def encode(segment: Segment) -> Pieces:
    arrays = {**segment.columns._asdict(), **segment.postings._asdict(), "scopes": segment.scopes, "gone": segment.gone}
    if directory := Directory.of(segment):
        arrays |= directory._asdict()
    return container.encode({"analysis": _ANALYSIS, "span": segment.span}, arrays)


def decode(contents: Contents) -> Segment:
    header, arrays, _ = contents.require_sound()
    if header["analysis"] != _ANALYSIS:
        raise UnusableSegmentError(f"was made by another text analysis ({header['analysis']})")
    columns = Columns._make(arrays[name] for name in Columns._fields)
    postings = Postings._make(arrays[name] for name in Postings._fields)
    directory = Directory._make(arrays[name] for name in Directory._fields) if "users" in arrays else None
    return Segment(Span(*header["span"]), columns, postings, arrays["scopes"], arrays["gone"], directory)
