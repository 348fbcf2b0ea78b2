"""Telling a stub from an answer that fails."""

import traceback


def unwritten_function(error: BaseException) -> str | None:
    """The notebook function whose stub raised this. Libraries raise NotImplementedError too."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, NotImplementedError) and frames[-1].f_globals["__name__"] == "__main__":
        return frames[-1].f_code.co_qualname.partition(".<")[0]
    return None
