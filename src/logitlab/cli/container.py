"""What the grading container runs. It starts as `logitlab grade` does, and is as quick."""

from logitlab.cli import prepare_process
from logitlab.runners.sandbox.process import start_ahead

if __name__ == "__main__":
    prepare_process()
    start_ahead()

    from logitlab.grading.container import serve

    serve()
