"""Loads the client that was installed alone, from the folder _wirevet_client.

Python prefers a package to a module, so a full wirevet in the same place uses its own client.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_spec = spec_from_file_location(
    __name__, Path(__file__).parent / "_wirevet_client" / "wirevet_client" / "__init__.py"
)
sys.modules[__name__] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
