"""Fixtures for the tests that use the command or write files."""

import signal

import pytest

from planner.cli import main

pytest.register_assert_rewrite("tests.support.matching", "tests.support.planned_files")


@pytest.fixture(autouse=True, scope="session")
def with_ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and the tests of it would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys, in_empty_folder):
    """The command, in an empty folder: gives its status, output and errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run
