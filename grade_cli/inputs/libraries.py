"""Which release of a library is installed, for cache keys. None is imported to find out."""

from functools import cache

# Where a module's distribution has another name.
_DISTRIBUTIONS = {
    "cv2": "opencv_contrib_python_headless",
    "PIL": "pillow",
    "gdcm": "python_gdcm",
    "jpeg_ls": "pyjpegls",
    "sklearn": "scikit_learn",
}


@cache
def installed(module: str) -> str:
    from importlib import metadata  # `scan` never asks, and need not wait for this import

    name = _DISTRIBUTIONS.get(module, module)
    return f"{name}-{next((each.version for each in metadata.distributions(name=name)), 'absent')}"
