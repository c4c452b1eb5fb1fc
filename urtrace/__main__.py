import sys

from urtrace.cli import main

sys.exit(main())
