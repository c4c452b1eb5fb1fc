"""APIs as data. Every command imports this file, so it must stay light."""

import os

OVERLAYS = os.path.join(os.path.dirname(__file__), "overlays")
APIS = tuple(sorted(name[:-5] for name in os.listdir(OVERLAYS) if name.endswith(".toml")))
