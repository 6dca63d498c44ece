import sys

from keeper.daemon.main import main

sys.exit(main())
