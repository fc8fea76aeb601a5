import sys

from edgetrack.cli.main import main

sys.exit(main())
