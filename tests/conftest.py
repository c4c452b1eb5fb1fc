import os

import hypothesis

from tests.support.compiling import CACHE

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Compiled kernels are kept with the tests, not in the user's home.
os.environ.setdefault("POCL_CACHE_DIR", str(CACHE / "pocl"))
