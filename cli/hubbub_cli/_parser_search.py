"""The program that finds an app's parser, in a process of its own. `_parsers` starts it.

A parser exists only once some of the app's code has run: its module, and perhaps the start of its
`main()`. Two things keep that from doing the app's work:

- The process ends the moment that any parser is asked to parse, and reports that parser.
- Until then, writing a file, starting a program and using the network all raise PermissionError.

This guards against accidents. It is no sandbox, since code in C can get past it.
"""

import inspect
import json
import os
import pkgutil
import sys
import tempfile
from types import FrameType
from typing import Any, NoReturn

from hubbub.usage import is_parser, items_of

_PARSING_METHODS = frozenset(
    (
        *("parse_args", "parse_known_args"),  # argparse's
        *("parse_intermixed_args", "parse_known_intermixed_args"),
        *("__call__", "main", "make_context"),  # Click's and Typer's
    )
)
# Python's audit events, other than `open`, that change something outside the process.
_EFFECTS = frozenset(
    (
        *("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.link", "os.symlink"),
        *("os.truncate", "os.chmod", "os.chown", "os.utime", "os.setxattr", "os.removexattr"),
        *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"),
        *("os.fork", "os.forkpty", "os.kill", "os.killpg", "sqlite3.connect"),
        *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg"),
        *("socket.getaddrinfo", "socket.gethostbyname", "winreg.SetValue", "winreg.CreateKey"),
    )
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NAME_THE_PARSER = "Name the parser itself, or a function that only builds it."


class _ParserSearch:
    """One search. It ends the process, after printing JSON that has `items` or a `problem`."""

    def __init__(self, reference: str) -> None:
        self._reference = reference
        self._refused: str | None = None  # the last effect that the app was denied
        # What the app prints must not get into the reply.
        self._reply = os.fdopen(os.dup(1), "w")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

    def run(self) -> NoReturn:
        tempfile.gettempdir()  # its first call writes a file, and many imports call it
        sys.addaudithook(self._refuse_effects)
        sys.setprofile(self._stop_at_parsing)
        try:
            found = pkgutil.resolve_name(self._reference)
            if inspect.isroutine(found):
                found = found(*_no_arguments_for(found))
                if not is_parser(found):
                    self._fail(f"{self._reference} neither returned a parser nor used one.")
            self._report(found)
        except ModuleNotFoundError as error:
            fix = "Run this in the app's folder, with what it needs installed beside Hubbub."
            self._end(problem=f"{error}. {fix}")
        except SystemExit:
            self._fail(f"{self._reference} exited before it used a parser.")
        except BaseException as error:  # the app's code may raise anything
            self._fail(f"{self._reference}: {type(error).__name__}: {error}.")

    def _stop_at_parsing(self, frame: FrameType, event: str, argument: object) -> None:
        is_parsing = event == "call" and frame.f_code.co_name in _PARSING_METHODS
        if is_parsing and is_parser(parser := frame.f_locals.get("self")):
            self._report(parser)

    def _refuse_effects(self, event: str, arguments: tuple[Any, ...]) -> None:
        if _is_effect(event, arguments):
            self._refused = f"{event} {arguments[0] if arguments else ''!s:.200}".strip()
            raise PermissionError("Hubbub lets the app change nothing while it reads the parser")

    def _report(self, parser: object) -> NoReturn:
        sys.setprofile(None)
        try:
            self._end(items=items_of(parser))
        except Exception as error:  # here, or the app's own handler might catch it and carry on
            self._end(problem=f"{self._reference}: {error}.")

    def _fail(self, problem: str) -> NoReturn:
        refused = f" It was stopped from doing this: {self._refused}." if self._refused else ""
        self._end(problem=f"{problem}{refused} {_NAME_THE_PARSER}")

    def _end(self, **reply: object) -> NoReturn:
        json.dump(reply, self._reply)
        self._reply.flush()
        os._exit(0)  # so that none of the app's `finally` blocks, exit handlers or threads go on


def _is_effect(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        path, _, flags = arguments
        return bool(flags & _WRITING) and not isinstance(path, int) and path != os.devnull
    if event == "os.mkdir":
        return not os.path.isdir(arguments[0])
    return event in _EFFECTS and arguments[:1] != (":memory:",)


def _no_arguments_for(function: Any) -> list[list[str]]:
    """Return an empty command line for a function like `main(argv)`, and nothing for any other."""
    parameters = inspect.signature(function).parameters.values()
    required = [
        each
        for each in parameters
        if each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
    ]
    return [[]] if len(required) == 1 else []


if __name__ == "__main__":
    search = _ParserSearch(sys.argv.pop())
    sys.path[:0] = [os.getcwd(), os.path.abspath("src")]
    search.run()
