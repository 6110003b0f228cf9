"""The command, in a process forked from one that has imported it already. Imports are most of a short run."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *(
            f"crawler.cli.{name}"
            for name in ("main", "running", "status", "export", "inspect", "owners", "upkeep")
        ),
        "crawler.run.local",
        __name__,
    ]
)
_STREAMS = ("stdin", "stdout", "stderr")


def _main(arguments, home, env, folder):
    from crawler.cli.main import main

    os.chdir(home)
    os.environ.clear()
    os.environ.update(env)
    warnings.simplefilter("error", DeprecationWarning)
    for number, name in enumerate(_STREAMS):
        os.dup2(os.open(folder / name, os.O_RDWR | os.O_CREAT), number)
    sys.argv = ["crawl", *arguments]
    main()


def run(arguments, home, env, stdin):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "stdin").write_text(stdin or "")
        process = _CONTEXT.Process(target=_main, args=(arguments, home, env, folder))
        process.start()
        process.join(300)
        process.kill()
        process.join()
        out, err = ((folder / stream).read_text() for stream in _STREAMS[1:])
    return subprocess.CompletedProcess(arguments, process.exitcode, out, err)
