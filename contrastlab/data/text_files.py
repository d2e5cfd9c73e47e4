"""Read a reader's .txt, .csv, .tsv or .jsonl file into rows of one to three strings."""

import codecs
import json
import re
import unicodedata
import warnings
from pathlib import Path

from contrastlab.data.columns import Line, choose_columns, clean, role_of, with_header
from contrastlab.data.tables import read_table


def read_rows(path: Path, encoding: str | None = None) -> list[tuple[str, ...]]:
    """Rows of sentence, positive and negative. Blank lines are skipped; duplicates are kept."""
    suffix = path.suffix.lower()
    try:
        if suffix not in (".txt", ".csv", ".tsv", ".jsonl") or path.is_dir():
            raise ValueError("it must be a .txt, .csv, .tsv or .jsonl file")
        text = unicodedata.normalize("NFC", _decode(path, encoding))
        text = re.sub(r"\r+\n|\r", "\n", text).replace("\ufeff", "").rstrip("\x1a")
        if "\0" in text:
            raise ValueError("it is not plain text; save it as UTF-8, or pass encoding=")
        lines = [Line(n, [line]) for n, line in enumerate(text.split("\n"), 1) if clean(line)]
        if not lines:
            raise ValueError("it holds no sentences")
        if suffix == ".jsonl":
            return _read_json_lines(lines)
        if suffix != ".txt":
            return read_table(text, "\t,;|" if suffix == ".tsv" else ",;\t|")
        if all("\t" in line.cells[0].strip() for line in lines):  # Excel's "Unicode Text"
            return read_table(text, "\t")
        has_header = role_of(lines[0].cells[0]) == "sentence"
        return choose_columns(lines[has_header:], [0])
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _decode(path: Path, encoding: str | None) -> str:
    """Notepad and Excel write UTF-8, UTF-16 with a mark, or the system's own code page."""
    data = path.read_bytes()
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode(encoding or ("utf-16" if marked else "utf-8"))
    except LookupError:
        raise ValueError(f"encoding {encoding!r} is unknown") from None
    except UnicodeDecodeError as error:
        western = data.decode("cp1252", errors="replace")
        # Other code pages, read as this one, give runs of accents or capitals inside words.
        if encoding or marked or re.search(r"\ufffd|[^\0-\x7f]{4}|[a-z][À-ÖØ-ÞŽŠŸ‡ˆ]", western):
            line = data[: error.start].count(b"\n") + 1
            raise ValueError(
                f"line {line} is not {error.encoding}. Save the file as UTF-8, or name its "
                "encoding, such as encoding='gbk' or encoding='cp1251'"
            ) from None
        warnings.warn(
            f"{path} is not UTF-8, so it is read as Windows-1252. If it is not, pass encoding=.",
            stacklevel=4,
        )
        return western


def _read_json_lines(lines: list[Line]) -> list[tuple[str, ...]]:
    """Each line is a string, a list of strings, or an object with named fields."""
    values = {}
    for number, (text,) in lines:
        try:
            values[number] = json.loads(text)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number} is not one JSON value: {error.msg}") from None

    def is_text(value: object) -> bool:
        return value is None or isinstance(value, str)

    named = all(isinstance(value, dict) for value in values.values())
    names = list(dict.fromkeys(key for value in values.values() for key in value)) if named else []
    table = []
    for number, value in values.items():
        if named:
            cells = [value.get(name) for name in names]
            cells = [
                c if is_text(c) or role_of(n) else str(c) for n, c in zip(names, cells, strict=True)
            ]
        else:
            cells = value if isinstance(value, list) else [value]
        if not all(map(is_text, cells)):
            raise ValueError(
                f"line {number} holds something other than text where a sentence belongs"
            )
        table.append(Line(number, [cell or "" for cell in cells]))
    if named:
        return with_header(names, table)
    return choose_columns(table, range(max(len(line.cells) for line in table)))
