"""A file, gzip file or pipe as lines of text that can be read more than once."""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from streamfilter.errors import InputError

MAX_ROW_BYTES = 1 << 20
SURROGATE = re.compile("[\ud800-\udfff]")
_DETECTION_BYTES = 4 << 20
_SELDOM_RIGHT = ("iso8859-15", "hp-roman8")  # Windows-1252 is taken for these, and far commoner.


def too_large(text: str) -> bool:
    return len(text) > MAX_ROW_BYTES // 4 and len(text.encode(errors="replace")) > MAX_ROW_BYTES


class Source:
    """A pipe is copied to a temporary file, which `cleanup` removes."""

    def __init__(self, path: str, encoding: str | None, cleanup: ExitStack) -> None:
        self.name = "standard input" if path == "-" else Path(path).name
        self._shown = self.name if path == "-" else path
        self._path = Path(path)
        with self._explained():
            if path == "-":
                self._spool(sys.stdin.buffer, cleanup)
            elif self._path.is_dir():
                raise self.error("this is a folder; name the files in it")
            elif not self._path.is_file():
                with self._path.open("rb") as pipe:
                    self._spool(pipe, cleanup)
            with self._path.open("rb") as file:
                self.gzipped = file.read(2) == b"\x1f\x8b"
            self.encoding = encoding or self._detect()

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self._shown}{f', line {line}' if line else ''}: {cause}")

    def too_large_error(self, line: int) -> InputError:
        return self.error("the row is over 1 MiB; shorten it, or close its open quote", line)

    def lines(self) -> Generator[str, None, None]:
        """Every line, ending in a line feed whatever the file's own line ends are."""
        with self._explained(), self._open() as binary:
            text = io.TextIOWrapper(binary, self.encoding, errors="surrogateescape")
            number = 0
            try:
                while line := text.readline(MAX_ROW_BYTES + 2):
                    number += 1
                    if len(line) > MAX_ROW_BYTES // 4 and too_large(line.removesuffix("\n")):
                        raise self.too_large_error(number)
                    if not line.isascii():
                        if SURROGATE.search(line):
                            raise self._undecodable(number)
                        line = line.removeprefix("\ufeff")  # Joined files have several.
                    yield line
            except UnicodeError:
                raise self._undecodable(number + 1) from None
            finally:
                text.close()

    def _undecodable(self, line: int) -> InputError:
        return self.error(f"not {self.encoding} text; give the file's --encoding", line)

    def _spool(self, pipe: BinaryIO, cleanup: ExitStack) -> None:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="streamfilter-"))
        self._path = Path(folder, "input")
        with self._path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)

    def _open(self) -> BinaryIO:
        return cast(BinaryIO, gzip.open(self._path)) if self.gzipped else self._path.open("rb")

    def _detect(self) -> str:
        import chardet  # Here, because `--help` imports this package.

        with self._open() as file:
            head = file.read(_DETECTION_BYTES)
        found = chardet.detect(
            head, max_bytes=_DETECTION_BYTES, prefer_superset=False, exclude_encodings=_SELDOM_RIGHT
        )
        if found["encoding"] is None:
            raise self.error(
                f"not text but {found['mime_type']}; unpack an archive, save a spreadsheet as CSV, "
                "or give the --encoding if it is text"
            )
        # Only the head was seen, and what follows plain ASCII is most often UTF-8.
        return "utf-8" if found["encoding"] == "ascii" else found["encoding"].lower()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise self.error("the gzip data is cut off or damaged; fetch the file again") from None
        except FileNotFoundError:
            raise self.error("no such file; check the path") from None
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None
