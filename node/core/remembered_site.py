"""The site that a store remembers: where its node stands. Each note that is written there carries it as metadata."""

from mnemule.node.base import arguments
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.device import Device


def checked_site(site: object) -> str | None:
    """Returns a caller's `site`. A blank one stands for no site."""
    return None if site is None else arguments.checked_text(site, "the site", arguments.LABEL_MAX_BYTES).strip()


def site_for_opener(device: Device, given: str | None) -> str | None:
    """Returns the given site, which the store then remembers, or else the one that it has remembered."""
    file = SettingsFile(device.home.trunk(), device.host, "site", "set the site again with `mnemule init --site`")
    remembered = file.read().get("site", "")
    if not isinstance(remembered, str):
        raise file.damaged()
    if given is None:
        return remembered or None
    if given != remembered and not device.home.read_only:
        with file.editing() as settings:
            settings["site"] = given
    return given or None
