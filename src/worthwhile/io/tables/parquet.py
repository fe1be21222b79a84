"""Parquet files, and folders of parts as Spark, Hive and Dask write them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from worthwhile.errors import InputError
from worthwhile.io.files import MEGABYTE, check_bytes
from worthwhile.io.tables import table as limits

_POOL = pa.system_memory_pool()  # what it frees can be used by NumPy


@dataclass(frozen=True)
class Part:
    """One `file` of a `folder`. A folder between them such as `region=north` gives it a column."""

    file: Path
    folder: Path

    def read(self) -> limits.Table:
        with _explained(self.file):
            dataset = self.dataset()
            limits.check_size(str(self.file), dataset.count_rows(), len(dataset.schema))
            # As floats, whole numbers beside a blank would lose their last digits.
            frame = _in_batches(dataset).to_pandas(integer_object_nulls=True, memory_pool=_POOL)
            _POOL.release_unused()
            pa.default_memory_pool().release_unused()
        frame = frame.reset_index() if any(frame.index.names) else frame
        return limits.of_frame(frame, str(self.file))

    def dataset(self) -> ds.Dataset:
        """The folders' values stay text, so that `007` is not `7`."""
        check_bytes(self.file, limits.MAX_BYTES)
        file, folder = str(self.file.absolute()), self.folder.absolute().as_posix()
        alone = ds.dataset([file], format="parquet")
        between = self.file.parent.relative_to(self.folder).parts
        names = dict.fromkeys(own.partition("=")[0] for own in between if "=" in own)
        fields = [(name, pa.string()) for name in names if name not in alone.schema.names]
        if not fields:
            return alone
        hive = ds.partitioning(pa.schema(fields), flavor="hive")
        return ds.dataset([file], format="parquet", partitioning=hive, partition_base_dir=folder)


def _in_batches(dataset: ds.Dataset) -> pa.Table:
    """Decoding a whole column of lists at once would take several times its size."""
    options = ds.ParquetFragmentScanOptions(pre_buffer=False, use_buffered_stream=True)
    return dataset.to_table(
        batch_size=8192, batch_readahead=1, fragment_scan_options=options, memory_pool=_POOL
    )


def read_parquet(path: Path) -> limits.Table:
    """A file, or all the parts of a folder in order. A column that a part lacks is blank there."""
    if not path.is_dir():
        return Part(path, path.parent).read()
    parts = parts_in(path)
    if sum(part.file.stat().st_size for part in parts) > limits.MAX_BYTES:
        raise InputError(
            f"{path}: the parts are past the limit of {limits.MAX_BYTES // MEGABYTE} MB. Use "
            "`ask --among`."
        )
    rows = 0
    for part in parts:
        with _explained(part.file):
            rows += part.dataset().count_rows()
        limits.check_size(str(path), rows, 0)
    return limits.of_frame(pd.concat([part.read().cells for part in parts]), str(path))


def parts_in(folder: Path) -> list[Part]:
    """Pyarrow finds them, and passes over what starts with `_` or `.`, such as `_temporary`."""
    with _explained(folder):
        found = ds.dataset(str(folder.absolute()), schema=pa.schema([]), format="parquet").files
    files = sorted(folder / Path(name).relative_to(folder.absolute()) for name in found)
    parts = [Part(own, folder) for own in files if own.suffix.lower() in (".parquet", ".pq")]
    if not parts:
        raise InputError(f"{folder}: this is not a folder with Parquet files in it.")
    return parts


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot read it as Parquet ({error}).") from None
