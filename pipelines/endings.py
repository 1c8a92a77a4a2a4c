"""How an experiment ends when it cannot finish: with one line, and an exit status like rsv's."""

import sys
from contextlib import contextmanager

from rsv_stream.errors import RsvError


@contextmanager
def one_line_on_failure(script):
    try:
        yield
    except (RsvError, OSError) as error:
        print(f"{script}: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print(f"{script}: interrupted; the same command goes on from the finished work", file=sys.stderr)
        sys.exit(130)
