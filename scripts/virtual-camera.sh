#!/bin/bash
# Run `edgetrack --camera` on real picamera2 and real libcamera, with libcamera's virtual camera for a sensor.
#
#     sudo scripts/virtual-camera.sh [FOLDER [PYTEST_ARGUMENT]...]
#
# Needs Debian, mmdebstrap, git and pip. It builds the last commit inside a Debian Trixie root, which is kept in
# FOLDER (default build/virtual-camera) for the next run. Its packages come from apt's mirror, or from DEBIAN_MIRROR.
# The checks are in virtual_camera/checks.py, and all that is not real is in virtual_camera/stand_ins.py.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
folder=$(realpath --canonicalize-missing "${1:-$project/build/virtual-camera}")
root=$folder/root

fail() {
    echo "virtual-camera.sh: $1" >&2
    exit 1
}

make_root() {
    local mirror partial=$folder/root.partial
    mirror=$("$project/scripts/debian-mirror")
    # Trixie's own libcamera has no virtual camera, so it comes from the backports, whose version moves.
    local packages=(
        python3-libcamera/trixie-backports python3-numpy python3-pil python3-prctl python3-piexif python3-pytest
        python3-pip python3-setuptools python3-dev cython3 gcc libc6-dev
    )
    rm -rf "$partial"
    mkdir -p "$partial"
    # shellcheck disable=SC2016 # mmdebstrap gives the hook its $1.
    mmdebstrap --quiet --variant=extract --include="${packages[*]}" --aptopt='APT::Solver::Strict-Pinning "false"' \
        --setup-hook='for name in bin sbin lib lib64; do mkdir -p "$1/usr/$name"; ln -s "usr/$name" "$1"; done' \
        trixie "$partial" "deb $mirror trixie main" "deb $mirror trixie-backports main"
    mkdir -p "$partial"/{proc,tmp,sys/bus/media/devices,usr/share/libcamera/pipeline/virtual}
    # pip will not start without this file, which a package script would have made.
    cat "$partial"/usr/share/ca-certificates/mozilla/*.crt >"$partial/etc/ssl/certs/ca-certificates.crt"
    local install=(python3 -m pip install --quiet --root-user-action=ignore --no-deps --target "$partial/opt/picamera2")
    "${install[@]}" --python-version 3.13 --only-binary :all: picamera2==0.3.38 simplejpeg videodev2
    "${install[@]}" pidng # Its compiled part is for the wrong Python, but only saving raw files loads that.
    mv "$partial" "$root"
}

# The namespaces give the root its own /proc, and end whatever it leaves running.
in_root() {
    local libraries
    libraries=/usr/lib/$(uname -m)-linux-gnu
    # No package script ran in the root, so the links to BLAS and LAPACK were never made.
    env --ignore-environment PATH=/usr/bin LANG=C.UTF-8 LD_LIBRARY_PATH="$libraries/blas:$libraries/lapack" \
        PYTHONPATH=/opt/edgetrack:/opt/picamera2:/opt/checks OPENBLAS_NUM_THREADS=1 \
        unshare --pid --kill-child --mount-proc --root="$root" --wd=/tmp "$@"
}

install_last_commit() {
    local commit
    commit=$(git -C "$project" rev-parse HEAD)
    [[ ! -e $root/opt/edgetrack/$commit ]] || return 0
    echo "Building edgetrack at ${commit:0:7}"
    rm -rf "$root/opt/source" "$root/opt/edgetrack"
    git clone --quiet --no-hardlinks "$project" "$root/opt/source"
    in_root python3 -m pip install --quiet --root-user-action=ignore --no-index --no-deps --no-build-isolation \
        --target /opt/edgetrack /opt/source
    touch "$root/opt/edgetrack/$commit"
}

((EUID == 0)) || fail "run this as root: it enters a root folder of its own"
command -v mmdebstrap >/dev/null || fail "mmdebstrap is missing: apt install mmdebstrap"
[[ -d $root ]] || make_root
install_last_commit
rm -rf "$root/opt/checks"
cp --recursive "$project/scripts/virtual_camera" "$root/opt/checks"
in_root python3 -m pytest --verbose --capture=no -p no:cacheprovider /opt/checks/checks.py "${@:2}"
