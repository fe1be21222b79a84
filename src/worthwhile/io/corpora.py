"""Corpora in CoNLL-U or plain text, kept line by line so that only their tags ever change."""

import codecs
import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from worthwhile.errors import InputError, quoted, warn
from worthwhile.io.files import MEGABYTE, decode, read_bytes

MAX_BYTES, MAX_SENTENCE = 512 * MEGABYTE, 2000
ENDINGS = (".conllu", ".conll", ".txt")
LAYERS = {"upos": (3,), "xpos": (4,), "upos+feats": (3, 5)}
BLANK, FORM, MISC = "_", 1, 9
_OTHER_ID = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")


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
    """Each blank line and stray comment belongs to the sentence before it, or else to the first.

    `is_plain` says that it was made from words alone, so that its ids are only line numbers.
    `path` is the file that it was read from, and `notes` say what was guessed about that.
    """

    sentences: list[Sentence]
    has_mark: bool = False
    is_plain: bool = False
    path: Path | None = None
    notes: tuple[str, ...] = ()

    def content(self, lines: Iterable[list[str]]) -> bytes:
        """Of a file with these lines for each sentence."""
        return codecs.BOM_UTF8 * self.has_mark + "\n".join(map("\n".join, lines)).encode()


def is_corpus(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(ENDINGS[:2])


def read_corpus(path: Path, encoding: str | None = None) -> Corpus:
    """A file that ends in .txt and has no CoNLL-U word is text, with one sentence a line."""
    name, content = path.name.lower().removesuffix(".gz"), read_bytes(path, MAX_BYTES)
    if not name.endswith(ENDINGS):
        raise InputError(f"{path}: a corpus must end in .conllu or .txt, with or without .gz.")
    if path.suffix.lower() == ".gz":
        content = _unzipped(path)
    text, notes = decode(content, path, encoding)
    warn(*notes)
    if "\r" in text and "\n" not in text:
        text = text.replace("\r", "\n")
    if name.endswith(".txt") and not re.search(r"^1(\t[^\t\n]+){9}$", text, re.MULTILINE):
        lines = enumerate(text.split("\n"), start=1)
        corpus = of_words(((line.split(), n) for n, line in lines), str(path))
    else:
        sentences = [*_parsed(text, str(path))]
        corpus = _checked(Corpus(sentences, content.startswith(codecs.BOM_UTF8)), path)
    return replace(corpus, path=path.absolute(), notes=notes)


def number_through(corpora: Sequence[Corpus]) -> None:
    """Give the sentences of plain texts their numbers in the whole as ids, if their line numbers
    would repeat.
    """
    sentences = [(own, corpus.is_plain) for corpus in corpora for own in corpus.sentences]
    if len({own.notes.get("sent_id") for own, _ in sentences}) < len(sentences):
        for number, (own, is_plain) in enumerate(sentences, start=1):
            if is_plain:
                own.notes["sent_id"], own.lines[0] = str(number), f"# sent_id = {number}"


def wording(words: Sequence[str]) -> str:
    """One text for a sentence's words, however an editor composes their accents."""
    return unicodedata.normalize("NFC", "\t".join(words))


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
    return _checked(Corpus(found, is_plain=True), name)


def write_bytes(path: Path, content: bytes, is_zipped: bool) -> None:
    path.write_bytes(gzip.compress(content, 6, mtime=0) if is_zipped else content)


@lru_cache(2**14)
def tidy(tag: str, layer: str) -> str:
    """One spelling for each tag: no spaces around it, and features and their values in order."""
    if layer == "xpos":
        return tag.strip() or BLANK
    head, *features = (part.strip() for part in tag.split("|"))
    pairs = (own.partition("=") for own in features if own not in ("", BLANK))
    features = [n + is_ + ",".join(sorted(v.split(","), key=str.lower)) for n, is_, v in pairs]
    features.sort(key=str.lower)
    return "|".join([head.upper(), *features]) if head not in ("", BLANK) else BLANK


def comments(notes: Mapping[str, object]) -> list[str]:
    """A value stays on its one line."""
    return [f"# {name} = {' '.join(str(value).split())}" for name, value in notes.items()]


def _parsed(text: str, name: str) -> Iterator[Sentence]:
    own, is_over, waiting = Sentence(name, 1), False, list[tuple[int, str]]()
    ranges: list[tuple[int, int]] = []  # each multiword token's line and last word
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
            yield _complete(own, ranges)
            waiting, is_over, ranges = waiting[cut:], False, []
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
        elif other := _OTHER_ID.fullmatch(cells[0]):
            first, last, count = int(other[1]), int(other[3]), len(own.rows)
            if not (count + 1 == first < last if other[2] == "-" else first == count):
                raise InputError(
                    f"{name}, line {number}: {quoted(cells[0])} cannot come after word {count}. A "
                    f"range here is such as {count + 1}-{count + 2}, and an empty node {count}.1."
                )
            ranges += [(number, last)] if other[2] == "-" else []
        else:
            raise InputError(
                f"{name}, line {number}: word {len(own.rows) + 1} should come here, with its form. "
                "A line may be missing, or the blank one between two sentences."
            )
        own.lines.append(line)
    own.lines += [kept for _, kept in waiting]
    if own.rows:
        yield _complete(own, ranges)


def _complete(sentence: Sentence, ranges: list[tuple[int, int]]) -> Sentence:
    for number, last in ranges:
        if last > len(sentence.words):
            raise InputError(
                f"{sentence.file}, line {number}: the range ends at word {last}, and the sentence "
                f"has {len(sentence.words)}."
            )
    return sentence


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
