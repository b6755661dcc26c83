"""Locations of the checkout and the public data, and optional test requirements."""

import os
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parents[2]
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"


def require(is_available, description):
    """Skip the test if an optional requirement is unavailable. In CI, fail instead."""
    if not is_available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"requires {description}")
