"""The model that new stores use: where it is on this machine, and how it comes from the hub or by stick.

It is one fixed revision, and every copy is checked against the hashes here. Stores share the copy in the hub's cache.
One that was given the model by stick, or by `mnemule model fetch`, has its own, since its user may have no such cache.
"""

import logging
from functools import partial
from pathlib import Path

from blake3 import blake3

from mnemule.palace.vectors import hub
from mnemule.palace.vectors.space import EncoderError
from mnemule.spool.files import Files, LocalFiles, publish

NAME = "minilm"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# They are checked at every load, since a card can spoil a file unseen. On a Pi, SHA-256 would be slow for that.
BLAKE3_OF_FILES = {
    "onnx/model_quantized.onnx": "5cc64684f474bc626dd9aa32a50e54653de2274fdd02801a2381b56ba1aaa7a7",
    "tokenizer.json": "43e7f76ab347da19c09233073ccddd0e4d07eb8070ced05f89569bc43a1bad9e",
}
SIZE_MB = 24
FILE_MAX_BYTES = 32 * 2**20
READ_BLOCK_BYTES = 2**18
FOLDER_NAME = "model-minilm"  # In a store, and in a spool.
REMEDY = "run `mnemule model fetch`, or sync with a spool that `mnemule model export` has put it in"

logger = logging.getLogger("mnemule")


def is_present(store: Path) -> bool:
    """Whether this store can find the model's files. It does not read them."""
    return any(all((folder / name).is_file() for name in BLAKE3_OF_FILES) for folder in _places(store))


def is_sound(store: Path) -> bool:
    """Whether this store can find a copy that matches the hashes."""
    return any(map(_is_sound_copy, _places(store)))


def sound_folder(store: Path) -> Path:
    """Returns a folder whose files match their hashes, or raises EncoderError."""
    for folder in _places(store):
        if _is_sound_copy(folder):
            return folder
    raise EncoderError(f"the model is {'damaged' if is_present(store) else 'not on this machine'}; {REMEDY}")


def unsound_files(files: Files, folder: Path) -> list[str]:
    """Returns the names of the model's files that a folder lacks, or has with other contents."""
    return [name for name in BLAKE3_OF_FILES if _sound_contents(files, folder, name) is None]


def fetch(answer_seconds: float) -> Path:
    """Downloads what the hub's cache lacks of the model, and returns its folder there. Raises EncoderError."""
    folder = hub.revision_folder(REPOSITORY, REVISION)
    if lacking := unsound_files(LocalFiles(), folder):
        if hub.is_switched_off():
            raise EncoderError("the model can't be fetched while HF_HUB_OFFLINE is set")
        hub.require_answer(REPOSITORY, REVISION, lacking[0], answer_seconds)
        logger.warning("Fetching the model for search by meaning, once: %s, %d MB.", REPOSITORY, SIZE_MB)
        hub.download_revision(REPOSITORY, REVISION, lacking)
        if wrong := unsound_files(LocalFiles(), folder):
            raise EncoderError(f"the {wrong[0]} that came from the model hub doesn't match its hash")
    return folder


def copy(source_files: Files, source: Path, target_files: Files, target: Path, mode: int) -> None:
    """Copies what the target folder lacks. Raises EncoderError, with nothing written, if the source is not sound."""
    contents = {}
    for name in unsound_files(target_files, target):
        if (found := _sound_contents(source_files, source, name)) is None:
            raise EncoderError(f"{name} is missing or doesn't match its hash")
        contents[name] = found
    for name, found in contents.items():
        target_files.make_folder(target)
        target_files.make_folder((target / name).parent)
        publish(target_files, target / name, [found], mode)


def _places(store: Path) -> list[Path]:
    return [store / FOLDER_NAME, hub.revision_folder(REPOSITORY, REVISION)]


def _is_sound_copy(folder: Path) -> bool:
    return all(_hash_of(folder / name) == expected for name, expected in BLAKE3_OF_FILES.items())


def _hash_of(path: Path) -> str | None:
    """Returns a file's hash without holding it in memory, or None if it can't be read or can't be the model's."""
    digest = blake3()
    try:
        if not path.is_file() or path.stat().st_size > FILE_MAX_BYTES:
            return None
        with path.open("rb") as file:
            for block in iter(partial(file.read, READ_BLOCK_BYTES), b""):
                digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()


def _sound_contents(files: Files, folder: Path, name: str) -> bytes | None:
    try:
        contents = files.read(folder / name, FILE_MAX_BYTES)
    except OSError:
        return None
    return contents if blake3(contents).hexdigest() == BLAKE3_OF_FILES[name] else None
