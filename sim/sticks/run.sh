#!/bin/bash
# Pulls a stick the moment that mnemule says it is done, on Linux's own vfat and exfat drivers. The drivers run in
# User-mode Linux, so this needs no loop device, and a copy of the disk image stands for the pull.
# Usage: sim/sticks/run.sh [FOLDER]. FOLDER keeps the exfat driver between runs. It tests the `mnemule` on PATH.
# On Debian 12: apt-get install user-mode-linux linux-source-6.1 dosfstools exfatprogs kmod gcc make flex bison bc
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
work=$(realpath -m "${1:-${TMPDIR:-/tmp}/mnemule-sticks}")
mkdir -p "$work"

for tool in mnemule linux.uml mkfs.vfat mkfs.exfat insmod; do
    command -v $tool >/dev/null || { echo "$tool is missing: see the top of $0" >&2; exit 1; }
done
release=$(linux.uml --version)

# Debian builds its User-mode Linux without exfat, so that driver is compiled from Debian's source of the same series.
if [ ! -e "$work/exfat.ko" ]; then
    source=$work/linux-source-${release%.*}
    tar -xf "/usr/src/linux-source-${release%.*}.tar.xz" -C "$work" --exclude='*/drivers/gpu/drm/amd/include'
    zcat /usr/share/doc/user-mode-linux/config.gz > "$source/.config"
    "$source/scripts/config" --file "$source/.config" --module EXFAT_FS
    for targets in "olddefconfig modules_prepare" "M=fs/exfat modules"; do
        make -s -C "$source" ARCH=um KERNELRELEASE="$release" KBUILD_MODPOST_WARN=1 $targets >> "$work/build.log" 2>&1
    done
    cp "$source/fs/exfat/exfat.ko" "$work"
    rm -r "$source"
fi

status=0
for kind in vfat exfat; do
    rm -f "$work"/{stick.img,pulled.img,verdicts}
    truncate --size 40M "$work/stick.img" "$work/pulled.img"
    if [ $kind = vfat ]; then mkfs.vfat -F 32 "$work/stick.img"; else mkfs.exfat "$work/stick.img"; fi > /dev/null
    # The kernel passes the words that it doesn't know on to init, as its environment.
    linux.uml mem=768M rootfstype=hostfs rw quiet con=null con0=null,fd:1 uml_dir="$work" \
        ubda="$work/stick.img" ubdb="$work/pulled.img" init="$here/guest.sh" \
        WORK="$work" KIND=$kind MNEMULE="$(command -v mnemule)" PYTHONPATH="${PYTHONPATH:-}" \
        < /dev/null > "$work/$kind.log" 2>&1 || true
    cat "$work/verdicts" || echo "$kind: the guest gave no verdict; see $work/$kind.log" >&2
    [ "$(grep -cs ': passed' "$work/verdicts")" = 3 ] || status=1
done
exit $status
