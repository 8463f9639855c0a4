import pytest

from planner.cli import main

pytest.register_assert_rewrite("tests.support.matching", "tests.support.planned_files")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """The command, in an empty folder: gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run
