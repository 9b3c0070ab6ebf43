"""Writing Parquet when the columns are not all known at the start."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hashgram.runtime.extras import require
from hashgram.runtime.files import PathLike, Write, replacing


class _WideningWriter:
    """A Parquet file has one schema, so a new field or a wider type means writing it again."""

    def __init__(self, path: Path) -> None:
        self._arrow = require("pyarrow", "parquet")
        self._parquet = require("pyarrow.parquet", "parquet")
        self._path = path
        self.writer: Any = None

    def add(self, table: Any) -> None:
        if self.writer is None:
            self.writer = self._parquet.ParquetWriter(self._path, table.schema)
        if (widened := self._fit(table)).schema != self.writer.schema:
            self.writer.close()
            with open(self._path, "rb") as narrow:
                self._path.unlink()
                self.writer = self._parquet.ParquetWriter(self._path, widened.schema)
                for rows in self._parquet.ParquetFile(narrow).iter_batches():
                    self.writer.write_table(self._fit(self._arrow.Table.from_batches([rows])))
        if len(widened):
            self.writer.write_table(widened)

    def _fit(self, table: Any) -> Any:
        tables = [self.writer.schema.empty_table(), table]
        return self._arrow.concat_tables(tables, promote_options="permissive")


@contextmanager
def writing_parquet(path: PathLike, field: str) -> Iterator[Write]:
    """Yield a function that takes tables in Arrow's stream format."""
    arrow = require("pyarrow", "parquet")
    with replacing(path) as draft:
        file = _WideningWriter(draft)

        def write(stream: bytes | memoryview) -> None:
            try:
                if stream:
                    file.add(arrow.ipc.open_stream(stream).read_all())
            except arrow.ArrowException as error:
                raise ValueError(
                    f"{path}: the rows do not fit Parquet ({error}); write JSON Lines"
                ) from None

        try:
            yield write
            if file.writer is None:
                file.add(arrow.table({field: arrow.array([], arrow.string())}))
        finally:
            if file.writer is not None:
                file.writer.close()
