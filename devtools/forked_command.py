"""Runs the `hubbub` command in processes forked from a server that has imported its libraries.

Imports take most of a short command's time. Each command still has a process of its own, with its
own environment, file descriptors, signal handlers and exit status.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from multiprocessing.reduction import DupFd

from devtools.command import Hubbub

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["__main__", __name__, "devtools.preload"])


class ForkedHubbub(Hubbub):
    def _run_to_completion(self, command, input):
        with (
            tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as stdin,
            tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
            tempfile.TemporaryFile("w+", encoding="utf-8") as stderr,
        ):
            stdin.write(input)
            stdin.seek(0)
            process = ForkedProcess(command, os.environ | self.env, stdin, stdout, stderr)
            try:
                process.wait()
            finally:
                process.kill()
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(
                command, process.returncode, stdout.read(), stderr.read()
            )

    def _start_process(self, command, log, pipe_stdin):
        read_end, write_end = os.pipe()
        with log.open("w") as output, os.fdopen(read_end, "rb") as stdin:
            process = ForkedProcess(command, os.environ | self.env, stdin, output, output)
        process.stdin = os.fdopen(write_end, "wb")
        if not pipe_stdin:
            process.stdin.close()
        return process


class ForkedProcess:
    """The part of `subprocess.Popen`'s interface that tests use."""

    def __init__(self, command, env, *standard_streams):
        self.args = command
        descriptors = [_InheritedDescriptor(stream.fileno()) for stream in standard_streams]
        self._process = FORK_SERVER.Process(target=_run_main, args=(command[3:], env, descriptors))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self):
        with suppress(BrokenPipeError):
            self.stdin.close()
        self.wait()

    def send_signal(self, signal_number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class _InheritedDescriptor:
    """Unpickles in the child as a duplicate of the file descriptor."""

    def __init__(self, descriptor):
        self._descriptor = descriptor

    def __reduce__(self):
        return _detach_descriptor, (DupFd(self._descriptor),)


def _detach_descriptor(duplicate):
    return duplicate.detach()


def _run_main(arguments, env, descriptors):
    from hubbub.cli.main import main

    for target, descriptor in enumerate(descriptors):
        os.dup2(descriptor, target)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", closefd=False)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["hubbub", *arguments]
    main()
