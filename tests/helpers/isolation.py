"""Cells that try what isolation refuses."""

import errno
import textwrap

REFUSALS = errno.EPERM, errno.EACCES, errno.ENOENT, errno.EROFS


def attempting(statements):
    """A cell that prints each statement that isn't refused."""
    return textwrap.dedent(f"""
        import os, socket, subprocess, resource, signal
        for statement in {statements!r}:
            try:
                exec(statement)
                print(statement)
            except OSError as error:
                assert error.errno in {REFUSALS}, error
            except ValueError:
                pass
    """)
