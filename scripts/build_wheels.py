"""Cross-build wheels for Raspberry Pi OS into dist/, checking each under emulation first. Run it on x86-64.

A wheel must give the results of x86, and its system's pip must accept it under each kernel that the system may run. A
32-bit wheel's baseline modules must need no more than ARMv6.
"""

import argparse
import shutil
import sys

import arm_build
import arm_check

import edgetrack

ARCHITECTURES = {64: arm_build.ARM64, 32: arm_build.ARM32}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="append", choices=arm_build.PYTHON_VERSIONS, help="default: both")
    parser.add_argument("--bits", action="append", type=int, choices=ARCHITECTURES, help="default: both")
    options = parser.parse_args()
    systems = [
        arm_build.System(release, ARCHITECTURES[bits])
        for release in options.release or arm_build.PYTHON_VERSIONS
        for bits in options.bits or ARCHITECTURES
    ]
    targets = [name for name, target in arm_build.TARGETS.items() if target.system in systems]
    if problems := arm_check.check(targets, edgetrack.METHODS):
        sys.exit("\n".join(problems))
    dist = arm_build.PROJECT / "dist"
    dist.mkdir(exist_ok=True)
    for system in systems:
        wheel, machines = arm_build.install(system), system.architecture.machines
        for machine in machines:
            arm_build.pip_install(system, wheel, "--dry-run", machine=machine)
        shutil.copy(wheel, dist)
        print(f"dist/{wheel.name}: {wheel.stat().st_size // 1000} kB, for {system.release} on {', '.join(machines)}")


if __name__ == "__main__":
    main()
