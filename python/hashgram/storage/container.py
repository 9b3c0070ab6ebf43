"""Such a pickle holds the model's sections, and calls `_aligned_copy` to put them together."""

from hashgram.formats.hgm import aligned_copy as _aligned_copy  # noqa: F401
