"""Users' picture files, read upright and in RGB whatever they were saved as."""

import io
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from worthwhile.errors import InputError
from worthwhile.io.cells import text
from worthwhile.io.files import MEGABYTE
from worthwhile.io.tables import Table

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 100 * MEGABYTE
MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")
SHOWN_SIDE = 1600  # pixels, at most, on the work page
_MEND = "Put the picture there, correct the path, or leave the cell blank."


def picture_path(cell: str, folder: Path | None) -> str:
    """The whole path that a cell names, from `folder` or else from the current one."""
    return os.path.abspath(os.path.join(folder or "", os.path.expanduser(cell)))


def placed(table: Table, names: Sequence[str], home: Path | None) -> Table:
    """The table, with the paths in these columns made relative to `home` or the current folder.

    A picture is looked for beside the table's own file, and then in `home`. For a DataFrame it is
    looked for in `home`, and then in the current folder.
    """
    columns = [own for own in map(table.find, names) if own]
    start, other = home or Path.cwd(), table.folder or Path.cwd()
    if not columns or start == other:
        return table

    def moved(cell: Any) -> Any:
        if not (name := text(cell)) or os.path.isabs(os.path.expanduser(name)):
            return cell
        is_home = table.folder is None and os.path.isfile(start / name)
        if is_home or not os.path.isfile(other / name):
            return cell
        with suppress(ValueError):  # no relative path leads to another drive
            return Path(os.path.relpath(other / name, start)).as_posix()
        return str(other / name)

    cells = {name: table.cells[name].astype(object).map(moved) for name in columns}
    return replace(table, cells=table.cells.assign(**cells), folder=start)


def status_of(path: str | Path) -> os.stat_result:
    """The size and times of a picture's file, which must be a regular one within the limit."""
    try:
        found = os.stat(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(
            f"{str(path)[:300]}: cannot read the picture ({reason}). {_MEND}"
        ) from None
    if not stat.S_ISREG(found.st_mode):
        raise InputError(f"{path}: this is not a picture's file. {_MEND}")
    if found.st_size > MAX_BYTES:
        raise InputError(f"{path}: the picture is past the limit of {MAX_BYTES // MEGABYTE} MB.")
    return found


def check_picture(path: str | Path) -> None:
    """Refuse a file whose header is not that of a picture within the limits."""
    with _opened(path):
        pass


def read_picture(path: str | Path, side: int) -> "Image":
    """The picture, turned as its EXIF data says, with anything transparent laid on white.

    A large JPEG is decoded at a smaller scale, which leaves both sides at least `side` pixels.
    """
    from PIL import Image, ImageOps

    with _opened(path) as stored:
        stored.draft(None, (side, side))
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith(("I", "F")):  # Pillow would clip more than 8 bits to white
            levels = np.nan_to_num(np.asarray(picture, np.float32), posinf=0).clip(0)
            picture = Image.fromarray((255 * levels / (levels.max() or 1)).round().astype(np.uint8))
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture.convert("RGB")


def for_browser(path: Path) -> tuple[bytes, str]:
    """The picture's pixels alone, with no metadata, as a file's content and its media type."""
    picture, content = read_picture(path, SHOWN_SIDE), io.BytesIO()
    picture.thumbnail((SHOWN_SIDE, SHOWN_SIDE))
    picture.info.clear()
    form = "png" if max(picture.size) <= SHOWN_SIDE // 2 else "jpeg"
    picture.save(content, form, quality=90)
    return content.getvalue(), f"image/{form}"


@contextmanager
def _opened(path: str | Path) -> Iterator["Image"]:
    from PIL import Image

    status_of(path)
    too_large = InputError(f"{path}: the picture is past the limit of {MAX_PIXELS:,} pixels.")
    try:
        with Image.open(path, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{path}: this is not a JPEG, PNG, WebP, GIF, BMP or TIFF picture. {_MEND}"
        ) from None
    except Exception as error:  # a damaged file can make a decoder raise nearly anything
        raise InputError(f"{path}: cannot read the picture ({error}). {_MEND}") from None
