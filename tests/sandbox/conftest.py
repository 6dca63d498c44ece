import os

# Root may not have a sandbox. test_from_root.py runs them as an ordinary user.
collect_ignore = ["as_a_user"] if os.geteuid() == 0 else []
