#!/bin/bash
# Runs the kernel tests on an emulated Cortex-A72, the Raspberry Pi 4's core. Emulation says nothing about speed.
# Usage, as root: sim/arm/run.sh [FOLDER]. FOLDER keeps the aarch64 system between runs.
set -euo pipefail

repository=$(cd "$(dirname "$0")/../.." && pwd)
work=${1:-${TMPDIR:-/tmp}/mnemule-aarch64}

for tool in qemu-aarch64 debootstrap dpkg-deb uv; do
    command -v $tool >/dev/null || { echo "$tool is missing: install qemu-user, debootstrap and uv" >&2; exit 1; }
done

# Debian 12 is what Raspberry Pi OS builds on. Its packages are only unpacked, so nothing needs binfmt or a chroot.
if [ ! -e "$work/unpacked" ]; then
    mkdir -p "$work/root"
    debootstrap --download-only --arch=arm64 --variant=minbase --include=python3 bookworm "$work/download" >&2
    for package in "$work"/download/var/cache/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$work/root"
    done
    touch "$work/unpacked"
fi

uv pip install --quiet --target "$work/packages" --python-version 3.11 --python-platform aarch64-manylinux_2_36 \
    --only-binary :all: --requirements "$repository/pyproject.toml" pytest
ln -sfn "$repository" "$work/packages/mnemule"

# Under emulation LLVM would read the host's /proc/cpuinfo, so the processor is named.
cd "$repository"
PYTHONPATH="$work/packages" PYTHONPYCACHEPREFIX="$work/bytecode" NUMBA_CPU_NAME=cortex-a72 NUMBA_CPU_FEATURES=+neon \
    qemu-aarch64 -cpu cortex-a72 -L "$work/root" "$work/root/usr/bin/python3.11" \
    -m pytest -v -p no:cacheprovider --noconftest tests/palace/kernels/test_twins.py
