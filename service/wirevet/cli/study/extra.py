"""The studies need libraries that the rest of wirevet does without."""

from importlib.util import find_spec

from wirevet.model.errors import WirevetError


def require_studies_extra() -> None:
    if missing := [name for name in ("numpy", "scipy", "matplotlib") if not find_spec(name)]:
        raise WirevetError(
            f"this study needs {', '.join(missing)}; install the studies extra: "
            f"pip install {' '.join(missing)}"
        )
