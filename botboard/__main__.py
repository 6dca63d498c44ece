import sys

from botboard.cli.main import main

sys.exit(main())
