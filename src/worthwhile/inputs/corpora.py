"""Corpora in CoNLL-U or plain text, kept line by line so that only their tags ever change."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from worthwhile.errors import InputError, quoted
from worthwhile.inputs.files import MEGABYTE, decode, read_bytes

MAX_BYTES, MAX_SENTENCE = 512 * MEGABYTE, 2000
ENDINGS = (".conllu", ".conll", ".txt")
LAYERS = {"upos": (3,), "xpos": (4,), "upos+feats": (3, 5)}
BLANK, FORM, MISC = "_", 1, 9
_OTHER_ID = re.compile(r"[0-9]+[-.][0-9]+")


@dataclass(eq=False)
class Sentence:
    """`lines` are its own, without their line feeds, from the file's line number `start` on. `rows`
    are the positions of its words among them, and `notes` are its `# key = value` comments.
    """

    file: str
    start: int
    lines: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)

    def place(self, word: int = 0) -> str:
        return f"{self.file}, line {self.start + self.rows[word]}"

    def tags(self, layer: str) -> list[str]:
        """With FEATS, a tag is the part of speech and its features: `NOUN|Number=Sing`."""
        cells = (self.lines[row].split("\t") for row in self.rows)
        return [tidy("|".join(own[n] for n in LAYERS[layer]), layer) for own in cells]

    def tagged(self, layer: str, tags: Sequence[str], misc: Sequence[str] = ()) -> list[str]:
        """Its lines with these tags, and with an entry each in MISC, if given."""
        lines, columns = self.lines.copy(), LAYERS[layer]
        for n, (row, tag) in enumerate(zip(self.rows, tags, strict=True)):
            cells = (line := lines[row].removesuffix("\r")).split("\t")
            if tidy("|".join(cells[n] for n in columns), layer) != tag:
                for column, cell in zip(
                    columns, [*tag.split("|", len(columns) - 1), BLANK], strict=False
                ):
                    cells[column] = cell
            if misc:
                name = misc[n].partition("=")[0] + "="
                kept = [own for own in cells[MISC].split("|") if not own.startswith(name)]
                cells[MISC] = "|".join([*kept * (kept != [BLANK]), misc[n]])
            lines[row] = "\t".join(cells) + lines[row][len(line) :]
        return lines


@dataclass(frozen=True, eq=False)
class Corpus:
    """Each blank line and stray comment belongs to the sentence before it, or else to the first."""

    sentences: list[Sentence]
    has_mark: bool = False

    def content(self, lines: Iterable[list[str]]) -> bytes:
        """Of a file with these lines for each sentence."""
        return codecs.BOM_UTF8 * self.has_mark + "\n".join(map("\n".join, lines)).encode()


def is_corpus(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(ENDINGS[:2])


def read_corpus(path: Path) -> Corpus:
    """A file that ends in .txt and has no CoNLL-U word is text, with one sentence a line."""
    name, content = path.name.lower().removesuffix(".gz"), read_bytes(path, MAX_BYTES)
    if not name.endswith(ENDINGS):
        raise InputError(f"{path}: a corpus must end in .conllu or .txt, with or without .gz.")
    if path.suffix.lower() == ".gz":
        content = _unzipped(path)
    text = decode(content, path) if content else ""
    if "\r" in text and "\n" not in text:
        text = text.replace("\r", "\n")
    if name.endswith(".txt") and not re.search(r"^1(\t[^\t\n]+){9}$", text, re.MULTILINE):
        return of_words(
            ((line.split(), n) for n, line in enumerate(text.split("\n"), 1)), str(path)
        )
    return _checked(Corpus([*_parsed(text, str(path))], content.startswith(codecs.BOM_UTF8)), path)


def of_words(sentences: Iterable[tuple[Sequence[str], int]], name: str) -> Corpus:
    """From each sentence's words and its line number. Those with no words are left out."""
    found = []
    for words, number in (own for own in sentences if len(own[0])):
        if not all(isinstance(w, str) and w and not re.search("[\t\n\r]", w) for w in words):
            raise InputError(
                f"{name}, sentence {number}: words are text, with no tab or line break."
            )
        cells = [f"{n}\t{word}" + "\t_" * 8 for n, word in enumerate(words, start=1)]
        lines = [f"# sent_id = {number}", f"# text = {' '.join(words)}", *cells, ""]
        rows = [*range(2, len(words) + 2)]
        found.append(Sentence(name, number - 2, lines, rows, [*words], {"sent_id": str(number)}))
    if found:
        found[-1].lines.append("")
    return _checked(Corpus(found), name)


def write_bytes(path: Path, content: bytes, is_zipped: bool) -> None:
    path.write_bytes(gzip.compress(content, 6, mtime=0) if is_zipped else content)


@lru_cache(2**14)
def tidy(tag: str, layer: str) -> str:
    """One spelling for each tag: no spaces around it, and features in their standard order."""
    if layer == "xpos":
        return tag.strip() or BLANK
    head, *features = (part.strip() for part in tag.split("|"))
    features = sorted((own for own in features if own not in ("", BLANK)), key=str.lower)
    return "|".join([head.upper(), *features]) if head not in ("", BLANK) else BLANK


def comments(notes: Mapping[str, object]) -> list[str]:
    """A value stays on its one line."""
    return [f"# {name} = {' '.join(str(value).split())}" for name, value in notes.items()]


def _parsed(text: str, name: str) -> Iterator[Sentence]:
    own, is_over, waiting = Sentence(name, 1), False, list[tuple[int, str]]()
    for number, line in enumerate(text.split("\n"), start=1):
        is_comment = line.lstrip(" ").startswith("#")
        if is_comment or not line.strip():
            waiting.append((number, line))
            is_over |= bool(own.rows) and not is_comment
            continue
        cells = line.split("\t")
        if is_over:
            cut = max(n for n, (_, kept) in enumerate(waiting) if not kept.strip()) + 1
            own.lines += [kept for _, kept in waiting[:cut]]
            yield own
            waiting, is_over = waiting[cut:], False
            own = Sentence(name, number - len(waiting))
        for _, kept in waiting:
            key, value, *_ = *re.split("[=:]", kept.strip()[1:], maxsplit=1), ""
            own.notes.setdefault(" ".join(key.lower().split()), value.strip())
            own.lines.append(kept)
        waiting = []
        if len(cells) != 10:
            raise InputError(
                f"{name}, line {number}: CoNLL-U has 10 columns with tabs between them, and this "
                f"line has {len(cells)}: {quoted(line)}."
            )
        if cells[0] == str(len(own.rows) + 1) and cells[FORM]:
            own.rows.append(len(own.lines))
            own.words.append(cells[FORM])
        elif not _OTHER_ID.fullmatch(cells[0]):
            raise InputError(
                f"{name}, line {number}: word {len(own.rows) + 1} should come here, with its form. "
                "A line may be missing, or the blank one between two sentences."
            )
        own.lines.append(line)
    own.lines += [kept for _, kept in waiting]
    if own.rows:
        yield own


def _checked(corpus: Corpus, name: Path | str) -> Corpus:
    if not corpus.sentences:
        raise InputError(f"{name}: there are no sentences.")
    if long := next((own for own in corpus.sentences if len(own.words) > MAX_SENTENCE), None):
        raise InputError(
            f"{long.place()}: a sentence may have {MAX_SENTENCE:,} words, and this has "
            f"{len(long.words):,}. Split it."
        )
    return corpus


def _unzipped(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot unpack the file ({error}).") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: it unpacks to over the limit of {MAX_BYTES // MEGABYTE} MB.")
    return content
