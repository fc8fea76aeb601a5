"""The `edgetrack` command on the virtual camera. SIGUSR1 imitates a cable fault."""

import signal
import sys

from stand_ins import adapt_picamera2, cut_cable

from edgetrack.cli.main import main

adapt_picamera2()
signal.signal(signal.SIGUSR1, cut_cable)
sys.exit(main())
