"""What a student's code may use."""

from traitlets import Float, Integer
from traitlets.config import Configurable

MB = 2**20


class Limits(Configurable):
    seconds = Float(60, min=0.1, help="Time for one cell or one test.").tag(config=True)
    memory_mb = Integer(2048, min=64, help="Memory, on top of the libraries.").tag(config=True)
    file_mb = Integer(100, min=1, help="All that is written to disk.").tag(config=True)
    processes = Integer(64, min=1, help="Processes of its own at one time.").tag(config=True)
