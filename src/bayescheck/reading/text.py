"""Bytes as text, in blocks of whole lines."""

import io
import re
from collections.abc import Iterator
from typing import IO

from charset_normalizer import CharsetMatch, from_bytes

from bayescheck.models.errors import Caveat, InputError
from bayescheck.reading.ledger import Ledger, quote
from bayescheck.reading.records import Request
from bayescheck.reading.table import fold, line_ends

BLOCK = 4_000_000
"""Characters read at a time, and the most that a line may have."""
SAMPLE = 1_000_000
# Left to choose among all encodings, the detector takes short Big5 files for Shift-JIS.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb18030", "cp950", "cp1252"]


def text_blocks(stream: IO[bytes], request: Request, ledger: Ledger) -> Iterator[str]:
    """Blocks that end with a line feed, whatever line ends the file has. There is at least one."""
    encoding = request.options.encoding or _detect(stream, request, ledger)
    try:
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
    except LookupError:
        raise InputError(
            f"Unknown --encoding {encoding!r}. Use a name such as utf-8, gbk, big5 or cp1252."
        ) from None
    line = 1
    try:
        block = text.read(BLOCK).removeprefix("\ufeff")
        if not block.strip():
            raise InputError(f"{ledger.source} is empty. It needs a header and at least one row.")
        while block:
            block += (rest := text.readline(BLOCK))
            if len(rest) == BLOCK:
                raise InputError(f"{ledger.source} has a line of over {BLOCK:,} characters.")
            data = block.encode()  # Fails at an escaped byte, whose line can then be named.
            yield block if block.endswith("\n") else f"{block}\n"
            line += line_ends(data)
            block = text.read(BLOCK)
    except UnicodeError as error:
        place = f"line {line} or later"
        if isinstance(error, UnicodeEncodeError):
            place = f"line {line + error.object.count('\n', 0, error.start)}"
        raise InputError(
            f"{ledger.source}, {place}: this is not {encoding} text. "
            "Name the file's encoding with --encoding, such as gbk, big5 or cp1252."
        ) from None


def _detect(stream: IO[bytes], request: Request, ledger: Ledger) -> str:
    sample = stream.read(SAMPLE)
    stream.seek(0)
    if len(sample) == SAMPLE and b"\0" not in sample:  # End between characters.
        sample = sample[: max(sample.rfind(b"\n"), sample.rfind(b"\r")) + 1]

    def merit(match: CharsetMatch) -> tuple[int, bool]:
        start = fold(str(match)[:20_000])
        return sum(fold(name) in start for name in request.wanted), match.encoding == "utf_8"

    # Tables look like noise to a detector made for prose, so none is rejected as too noisy.
    candidates = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100)
    best = max(candidates, key=merit, default=None)
    if best is None or re.search("^\0|[\1-\b]", str(best)[:100]):
        raise InputError(
            f"{ledger.source} is not CSV, TSV, JSON Lines, Parquet or a workbook. "
            "If it is text, name its encoding with --encoding."
        )
    cell = r'[^\n\r\t,;|"]{0,30}'
    legacy = not best.encoding.startswith("utf")
    if legacy and (label := re.search(f"{cell}[^\0-\x7f]{cell}", str(best))):
        message = (
            f"Read as {best.encoding}, in which one cell is {quote(label[0])}. "
            "If that looks wrong, name the encoding with --encoding."
        )
        ledger.remarks.append(Caveat("encoding", message))
    return best.encoding
