import os
import signal

import hypothesis

from tests.support.compiling import CACHE

# A shell starts a background job with these ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Compiled kernels are kept with the tests, not in the user's home.
os.environ.setdefault("POCL_CACHE_DIR", str(CACHE / "pocl"))
