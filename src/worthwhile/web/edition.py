"""A served study's file as it stood when it was last read, and whether it has changed since."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from worthwhile.errors import WorthwhileError
from worthwhile.study.file import named_files, parse_study_file, read_study_text
from worthwhile.study.study import Study, study_from

Stamps = tuple[tuple[Path, int, int], ...]


@dataclass(frozen=True)
class Edition:
    """The file's `content`, and the time and size of it and of each file that it names.

    A worker opens the study from this, and so goes on with it if the file is later broken.
    """

    path: Path
    content: str
    stamps: Stamps

    @classmethod
    def read(cls, path: Path) -> "Edition":
        stamps, content = _stamps([path]), read_study_text(path)
        with suppress(WorthwhileError):  # it is raised again when the study is opened
            stamps += _stamps(named_files(parse_study_file(content, path)))
        return cls(path, content, stamps)

    @property
    def version(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]

    def is_current(self) -> bool:
        return self.stamps == _stamps([path for path, _, _ in self.stamps])

    def stamped(self) -> "Edition":
        """The same, once its content has been saved."""
        return replace(self, stamps=_stamps([self.path]) + self.stamps[1:])

    def open(self) -> Study:
        return study_from(self.content, self.path)


def _stamps(paths: list[Path]) -> Stamps:
    found = []
    for path in paths:
        try:
            found.append((path, (status := path.stat()).st_mtime_ns, status.st_size))
        except OSError:
            found.append((path, 0, 0))
    return tuple(found)
