import sys

from quiparle.cli import main

sys.exit(main())
