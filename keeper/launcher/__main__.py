import sys

from keeper.launcher.main import main

sys.exit(main())
