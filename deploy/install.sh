#!/bin/bash
# Install, upgrade or remove the edgetrack service. See docs/pi.md.
set -euo pipefail
umask 022

readonly PREFIX=/opt/edgetrack
readonly CURRENT=$PREFIX/current
# Not under /tmp, which Trixie keeps in memory.
readonly WORK=$PREFIX/work
readonly SETTINGS=/etc/edgetrack/edgetrack.toml
readonly UNIT=/etc/systemd/system/edgetrack.service
readonly SERIAL_ACCESS=$UNIT.d/mavlink-serial.conf
readonly COMMAND=/usr/local/bin/edgetrack
readonly STATE=/var/lib/edgetrack
# What a failed upgrade puts back.
readonly RESTORED=("$CURRENT" "$UNIT" "$SERIAL_ACCESS" "$SETTINGS" "$COMMAND" "$STATE/targets")
# apt's picamera2 exists only for the system's Python.
readonly PYTHON=/usr/bin/python3
readonly SETTLE_SECONDS=8
SOURCE=$(dirname "$(dirname "$(realpath "$0")")")

wheel='' dry_run=false uninstall=false purge=false
setting_changes=()
release='' mavlink='' switching=false was_active=false was_enabled=false

usage() {
    cat <<EOF
Usage: sudo deploy/install.sh [--udp HOST:PORT]... [--box BOX]... [--acquire HOW] [--web [HOST:]PORT]
                              [--mavlink LINK] [--wheel FILE] [--dry-run]
       sudo deploy/install.sh --uninstall [--purge] [--dry-run]

Installs or upgrades edgetrack as a service that starts at boot. Safe to run again.

  --udp HOST:PORT  where to send boxes; repeat for several receivers
  --box BOX        what to follow: X,Y,W,H in pixels, or none; repeat for several targets
  --acquire HOW    how to choose a target when there is none: center, motion or none
  --web ADDRESS    where to serve the page: 0.0.0.0:5080 for the whole network, or none
  --mavlink LINK   be a MAVLink camera on this link, or none; installs pymavlink, and opens a serial port to the service
  --wheel FILE     install this wheel, from scripts/build_wheels.py, instead of compiling the source
  --dry-run        print the steps and change nothing
  --uninstall      remove the service, keeping apt's packages, $SETTINGS and $STATE
  --purge          with --uninstall, remove the last two as well, and the unit's drop-ins
EOF
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# step DESCRIPTION COMMAND...: every change to the system goes through here, so a dry run makes none.
step() {
    if $dry_run; then
        echo "Would: $1"
    else
        echo "==> $1"
        "${@:2}"
    fi
}

parse_arguments() {
    while (($#)); do
        case $1 in
        --udp=* | --box=* | --acquire=* | --web=* | --mavlink=* | --wheel=*)
            set -- "${1%%=*}" "${1#*=}" "${@:2}"
            continue
            ;;
        --udp | --box | --acquire | --web | --mavlink | --wheel)
            [[ -n ${2-} && $2 != --* ]] || fail "$1 needs a value; see --help"
            if [[ $1 == --wheel ]]; then wheel=$2; else setting_changes+=("$1=$2"); fi
            shift
            ;;
        --dry-run) dry_run=true ;;
        --uninstall) uninstall=true ;;
        --purge) purge=true ;;
        -h | --help) usage && exit ;;
        *) fail "unknown option $1; see --help" ;;
        esac
        shift
    done
    if $uninstall; then
        [[ -z $wheel${setting_changes[*]} ]] || fail "--uninstall takes no settings and no --wheel"
    elif $purge; then
        fail "--purge goes with --uninstall"
    fi
    [[ -z $wheel || ($wheel == *.whl && -f $wheel) ]] || fail "$wheel is not a wheel file"
}

check_system() {
    ((EUID == 0)) || fail "run this as root, with sudo"
    [[ -d /run/systemd/system ]] || fail "systemd is not running, so there is nothing to install a service into"
    command -v apt-get >/dev/null || fail "this needs Raspberry Pi OS, or another system with apt"
    exec 9>/run/edgetrack-install.lock
    flock --nonblock 9 || fail "another install.sh is running"
}

install_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    apt-get update -q || echo "Going on with the package lists already here." >&2
    # A new image may still be running its own first apt job.
    DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends -o DPkg::Lock::Timeout=300 \
        "${missing[@]}" 9>&- ||
        fail "apt could not install ${missing[*]} (python3-picamera2 comes from Raspberry Pi's archive)"
}

pack_source() {
    tar --create --directory "$SOURCE" --sort=name --mtime=@0 --owner=0 --group=0 --mode=u=rwX,go=rX \
        --exclude=__pycache__ --exclude='*.so' \
        pyproject.toml setup.py MANIFEST.in README.md cython_src edgetrack
}

# Each version gets its own environment, named after its contents, so the running one is never touched.
prepare_release() {
    local digest hint="A build needs the network and 420 MB of free memory or swap; see --wheel"
    [[ -z $wheel ]] || hint="The wheel must be for $($PYTHON --version) on $(dpkg --print-architecture); see docs/pi.md"
    $PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "edgetrack needs Python 3.11 or later: Raspberry Pi OS Bookworm or Trixie"
    rm -rf $WORK
    mkdir -p $WORK/source
    trap clean_up EXIT
    trap 'exit 1' HUP INT TERM PIPE
    digest=$({
        $PYTHON -c 'import sys; print(sys.version_info[:2])'
        if [[ -n $wheel ]]; then cat -- "$wheel"; else pack_source; fi
    } | sha256sum)
    release=$PREFIX/releases/${digest:0:12}
    if [[ $release -ef $CURRENT ]]; then
        "$release/bin/edgetrack" --version >/dev/null 2>&1 && echo "This version is already installed." && return
        echo "The installed copy is damaged: installing it again."
        systemctl stop edgetrack
        rm $CURRENT
    fi
    $PYTHON -m venv --clear --system-site-packages "$release"
    [[ -n $wheel ]] || pack_source | tar --extract --touch --directory $WORK/source
    # --no-deps leaves apt's numpy in use. pip fetches Cython 3 into an environment that only the build sees.
    # If memory runs out, the kernel is to kill the build and not the running service.
    TMPDIR=$WORK nice choom --adjust 1000 -- "$release/bin/pip" install --no-deps --ignore-installed --no-cache-dir \
        --disable-pip-version-check -- "${wheel:-$WORK/source}" ||
        fail "pip could not install edgetrack. $hint"
}

check_release() {
    "$release/bin/python" -I -c 'import picamera2' || fail "picamera2 does not load"
    "$release/bin/python" -I -c 'import edgetrack.control.server; from simplejpeg import encode_jpeg_yuv_planes' ||
        fail "the page's server does not load: run apt full-upgrade"
    "$release/bin/python" -I -c '
import edgetrack, numpy
frame = numpy.zeros((64, 64), numpy.uint8)
tracker = edgetrack.Tracker()
tracker.init(frame, (16, 16, 32, 32))
tracker.update(frame)
print(f"edgetrack {edgetrack.__version__}, vector path {edgetrack.vector_path()}, numpy {numpy.__version__}")
' || fail "the tracker does not run"
}

install_pymavlink() {
    install_packages python3-serial
    # Only its code generator needs its dependencies.
    TMPDIR=$WORK "$release/bin/pip" install --no-deps --only-binary :all: --no-cache-dir --disable-pip-version-check \
        'pymavlink>=2.4.43' || fail "pip could not install pymavlink"
    "$release/bin/python" -I -c 'import edgetrack.control.mavlink.node' || fail "pymavlink does not load"
}

prepare_settings() {
    local settings=$SETTINGS
    [[ -e $settings ]] || settings=$SOURCE/deploy/edgetrack.toml
    if ((${#setting_changes[@]})); then
        $PYTHON -I "$SOURCE/deploy/set_settings.py" "$settings" "${setting_changes[@]}" >$WORK/edgetrack.toml
        settings=$WORK/edgetrack.toml
    elif [[ $settings != "$SETTINGS" ]]; then
        cp "$settings" $WORK/edgetrack.toml
    fi
    mavlink=$($PYTHON -I -c '
import sys, tomllib
print(tomllib.loads(open(sys.argv[1], encoding="utf-8-sig").read()).get("mavlink", "none"))' "$settings" 2>/dev/null) ||
        mavlink=none # The check below says what is wrong with the file.
    [[ $mavlink == none ]] || install_pymavlink
    "$release/bin/edgetrack" --config "$settings" --check ||
        fail "the settings were refused: correct the options or $SETTINGS"
}

# replace FILE TARGET: a power cut leaves the old target or the new one, never a part of either.
replace() {
    mkdir -p "$(dirname "$2")"
    cp --no-dereference --remove-destination --no-preserve=mode "$1" "$2.new"
    sync --file-system "$(dirname "$2")"
    mv --no-target-directory "$2.new" "$2"
}

switch_over() {
    local file
    # Between two restarts the state is "activating".
    if [[ $(property ActiveState) == activ* ]]; then was_active=true; fi
    if systemctl --quiet is-enabled edgetrack 2>/dev/null; then was_enabled=true; fi
    mkdir $WORK/old
    for file in "${RESTORED[@]}"; do
        if [[ -e $file ]]; then cp --archive "$file" $WORK/old/; fi
    done
    ln -s "$release" $WORK/current
    ln -s $CURRENT/bin/edgetrack $WORK/edgetrack
    sync --file-system $PREFIX

    switching=true
    replace $WORK/current $CURRENT
    replace $WORK/edgetrack $COMMAND
    replace "$SOURCE/deploy/edgetrack.service" $UNIT
    if [[ $mavlink == /* ]]; then replace "$SOURCE/deploy/mavlink-serial.conf" $SERIAL_ACCESS; else rm -f $SERIAL_ACCESS; fi
    if [[ -e $WORK/edgetrack.toml ]]; then replace $WORK/edgetrack.toml $SETTINGS; fi
    systemctl daemon-reload
    systemctl --quiet enable edgetrack
    if ! starts_and_stays_up; then
        journalctl --unit edgetrack --lines 20 --no-pager >&2
        fail "the service did not stay up"
    fi
    switching=false
}

property() {
    systemctl show --value --property "$1" edgetrack
}

starts_and_stays_up() {
    local pid
    systemctl restart edgetrack || return
    pid=$(property MainPID)
    sleep $SETTLE_SECONDS
    [[ $pid != 0 && $(property MainPID) == "$pid" ]]
}

roll_back() {
    local file old
    systemctl stop edgetrack
    $was_enabled || systemctl --quiet disable edgetrack
    for file in "${RESTORED[@]}"; do
        old=$WORK/old/${file##*/}
        if [[ ! -e $old ]]; then
            rm -rf "$file"
        elif [[ -d $old && ! -L $old ]]; then
            rm -rf "$file" && cp --archive "$old" "$file" # The service must still own its targets.
        else
            replace "$old" "$file"
        fi
    done
    systemctl daemon-reload
    if $was_active; then systemctl start edgetrack; fi
}

# Runs however the script ends, a dropped SSH connection included.
clean_up() {
    local status=$? folder
    set +e
    trap '' HUP INT TERM PIPE
    if $switching; then roll_back; fi
    for folder in "$PREFIX"/releases/*; do
        [[ $folder -ef $CURRENT ]] || rm -rf "$folder"
    done
    rm -rf $WORK
    sync --file-system $PREFIX
    if ((status)) && systemctl --quiet is-active edgetrack; then
        echo "install.sh: the earlier version is running, with its settings unchanged" >&2
    fi
}

install_service() {
    # The web page needs waitress, and the simplejpeg that picamera2 brings.
    local packages=(python3-picamera2 python3-numpy python3-waitress python3-tabulate python3-tqdm python3-pil python3-venv)
    packages+=(python3-av)
    [[ -n $wheel ]] || packages+=(python3-dev gcc libc6-dev)
    step "install ${packages[*]} with apt" install_packages "${packages[@]}"
    step "install ${wheel:-a build of $SOURCE} under $PREFIX" prepare_release
    step "check that picamera2 and the tracker load" check_release
    step "keep or create $SETTINGS${setting_changes[*]:+, with ${setting_changes[*]}}" prepare_settings
    step "install $UNIT and $COMMAND, start the service and see that it stays up" switch_over
    $dry_run || cat <<EOF

edgetrack is running, and starts at every boot.
  Status:    $(property StatusText)
  Targets:   sudo edgetrack ctl (the page: sudo edgetrack ctl url)
  Settings:  $SETTINGS (then: sudo systemctl restart edgetrack)
  Log:       journalctl -u edgetrack
EOF
}

remove_service() {
    if [[ -e $UNIT ]]; then systemctl --quiet disable --now edgetrack; fi
    rm -rf $UNIT $SERIAL_ACCESS $COMMAND $PREFIX
    systemctl daemon-reload
    systemctl reset-failed edgetrack 2>/dev/null || true
}

uninstall_service() {
    step "stop the service, and remove $UNIT, $COMMAND and $PREFIX" remove_service
    if $purge; then
        # systemd keeps a dynamic user's state under /var/lib/private, behind a link.
        step "remove ${SETTINGS%/*}, $UNIT.d and $STATE" rm -rf ${SETTINGS%/*} $UNIT.d $STATE /var/lib/private/edgetrack
    else
        echo "Keeping $SETTINGS and $STATE; --purge removes them."
    fi
}

parse_arguments "$@"
$dry_run || check_system
if $uninstall; then uninstall_service; else install_service; fi
