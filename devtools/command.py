"""Runs the `hubbub` command in child processes."""

import json
import os
import subprocess
import sys


class Hubbub:
    """Runs the command as users do. Change `env` to change its settings."""

    def __init__(self, env, log_directory):
        self.env = env
        self._log_directory = log_directory
        self._processes = []

    def __call__(self, *arguments, check=True, input=None):
        result = self._run_to_completion(self._build_command(arguments), input or "")
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    def read_rows(self, *arguments):
        return json.loads(self(*arguments, "--format", "json").stdout)

    def read_error(self, *arguments):
        """Assert that the command fails with one line on stderr, and return that line."""
        result = self(*arguments, check=False)
        assert result.returncode != 0
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr

    def start(self, *arguments, input=None):
        """Run the command in the background. `process.log` is the path of its output.

        `input` is written to a pipe that stays open.
        """
        log = self._log_directory / f"process-{len(self._processes)}.log"
        process = self._start_process(self._build_command(arguments), log, pipe_stdin=bool(input))
        process.log = log
        self._processes.append(process)
        if input:
            process.stdin.write(input.encode())
            process.stdin.flush()
        return process

    def kill_all(self):
        for process in self._processes:
            process.kill()
            process.communicate()

    def read_logs(self):
        return "".join(f"--- {p.args[3:]}\n{p.log.read_text()}" for p in self._processes)

    def _run_to_completion(self, command, input):
        return subprocess.run(
            command, env=os.environ | self.env, input=input, capture_output=True, encoding="utf-8"
        )

    def _start_process(self, command, log, pipe_stdin):
        with log.open("w") as output:
            return subprocess.Popen(
                command,
                env=os.environ | self.env,
                stdin=subprocess.PIPE if pipe_stdin else subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def _build_command(self, arguments):
        return [sys.executable, "-m", "hubbub", *map(str, arguments)]
