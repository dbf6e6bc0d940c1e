#!/bin/bash
# The only program of the guest that run.sh starts. /dev/ubda is the stick, and /dev/ubdb is that stick once pulled.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin PYTHONDONTWRITEBYTECODE=1 HF_HUB_OFFLINE=1
mount -t proc proc /proc
trap 'echo o > /proc/sysrq-trigger; sleep 60' EXIT
set -eux

# The guest's root is the host's, so all that it makes goes onto file systems of its own.
mount -t tmpfs media /media
mkdir -p /media/pi/FIELD /media/pulled /media/card
export HOME=/media/card
stick=/media/pi/FIELD

modules=/usr/lib/uml/modules/$(uname -r)/kernel/fs
for module in nls/nls_cp437 nls/nls_iso8859-1 nls/nls_utf8 fat/fat fat/vfat; do
    insmod "$modules/$module.ko"
done
insmod "$WORK/exfat.ko"
mount -t "$KIND" /dev/ubda $stick

writer() { "$MNEMULE" --store /media/card/writer "$@"; }

# The image on the host holds just what the driver has written. Reading /dev/ubda would make it write the rest.
pull() { dd if="$WORK/stick.img" of=/dev/ubdb bs=1M conv=fsync status=none; }

# A new node reads the pulled stick. It must find this word in a note, and skip no file.
judge() {
    local occasion=$1 word=$2 reader verdict=passed
    reader=$(mktemp -d -p /media/card)
    mount -t "$KIND" /dev/ubdb /media/pulled
    empty=$(find /media/pulled -name '*.mne' -empty | wc -l)
    files=$(find /media/pulled -name '*.mne' | wc -l)
    "$MNEMULE" --store "$reader" init --join /media/card/fleet.key
    "$MNEMULE" --store "$reader" sync /media/pulled/mnemule 2> "$reader.skipped" || verdict=FAILED
    "$MNEMULE" --store "$reader" list > "$reader.notes"
    umount /media/pulled
    if [ -s "$reader.skipped" ] || ! grep -q "$word" "$reader.notes"; then verdict=FAILED; fi
    echo "$KIND, pulled $occasion: $verdict ($empty of $files files are empty)" >> "$WORK/verdicts"
}

writer init --name writer
writer key export /media/card/fleet.key
writer add --user ines "Patient Quillfeather has a rash."
writer add "The impellers are in the blue crate."
writer sync $stick/mnemule
pull
judge "after sync" impellers

sync
writer add "The generator needs oil."
"$MNEMULE" --store /media/card/writer run --stick '/media/*/*/mnemule' 2> /media/card/daemon.log &
daemon=$!
timeout 300 sh -c 'until grep -q "safe to pull" /media/card/daemon.log; do sleep 0.2; done'
pull
kill $daemon
wait $daemon
judge "at the daemon's word" generator

# An erasure replaces a file, so an empty successor would take the other notes in it along.
sync
writer erase --user ines < /dev/null
writer sync $stick/mnemule
pull
judge "after an erasure" impellers
