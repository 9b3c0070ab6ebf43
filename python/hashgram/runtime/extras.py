"""Packages that are installed only with one of hashgram's extras."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}: install hashgram with its '{extra}' extra, "
            f'as in pip install ".[{extra}]"'
        ) from error
