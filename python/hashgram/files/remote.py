"""Files that a URL names, such as s3://bucket/key, through fsspec."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hashgram.runtime.extras import require

URL = re.compile(r"[A-Za-z][\w+.-]+://")


def is_remote(path: object) -> bool:
    return isinstance(path, str) and "://" in path and URL.match(path) is not None


@contextmanager
def naming(url: str) -> Iterator[None]:
    """Turn the many exceptions of storage clients into an `OSError` that names the file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url) from error
    except Exception as error:
        raise OSError(errno.EIO, str(error) or type(error).__name__, url) from error


@contextmanager
def reaching(url: str) -> Iterator[tuple[Any, str]]:
    """Yield a URL's file system, and its path there."""
    fsspec = require("fsspec", "remote")
    with naming(url):
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()  # an old listing would hide a change
        yield system, path


def upload(source: str, url: str) -> None:
    """Copy a local file. An object store shows it only once it is whole."""
    with reaching(url) as (system, path):
        try:
            system.put_file(source, path)
        except FileNotFoundError:
            if "s3" in system.protocol or "gs" in system.protocol:  # it would make a bucket
                raise
            system.makedirs(path.rpartition("/")[0], exist_ok=True)
            system.put_file(source, path)
