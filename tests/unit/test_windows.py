"""What is done differently for Windows, as far as that can be seen on any system."""

import ntpath
import os
import shlex
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from tests.project import CASE, HALVED, check, write_subject
from unsupcheck import _messages as shell
from unsupcheck import _new
from unsupcheck._settings import Source
from unsupcheck._subject import connect, process
from unsupcheck._subject.sources import command_for


@pytest.fixture(autouse=True)
def windows(project, monkeypatch):
    monkeypatch.setattr(shell, "WINDOWS", True)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\env\python.exe", r"C:\env\python.exe"),
        ("R&D.py", '"R&D.py"'),
        ("it's.py", '"it\'s.py"'),
        ("", '""'),
    ],
)
def test_a_word_gets_double_quotes_where_the_shell_would_read_it(word, quoted):
    assert shell.quote(word) == quoted


@pytest.mark.parametrize("word", ['solver="a b"', "C:\\my env\\", 'a \\"b', 'a b\\\\"', r"\\host\my share"])
def test_quotes_and_backslashes_follow_the_rules_of_windows(word):
    assert shell.quote(word) == subprocess.list2cmdline([word])


def test_printed_commands_have_double_quotes():
    command = _new.write_subject("pca", "r", Path("my pca.R"))[1]
    assert command == "unsupcheck check --exec \"Rscript 'my pca.R'\""
    write_subject(HALVED)
    Path("my env").symlink_to(sys.prefix)
    python = Path("my env", Path(sys.executable).relative_to(sys.prefix))
    assert f'Replay: unsupcheck replay {CASE} --python "{python}"' in check("--python", python).out


def test_a_command_keeps_its_backslashes():
    command = r"""C:\R\run "C:\my code\a.R" '\\host\b #1.R'"""
    assert command_for(Source(command=command)) == [r"C:\R\run", r"C:\my code\a.R", r"\\host\b #1.R"]


@pytest.mark.parametrize("name", ["npx", "npx.cmd", "./tools/npx"])
def test_a_command_may_be_a_cmd_file(name, monkeypatch):
    Path("tools").mkdir()
    for file in ("npx", "npx.cmd"):  # npm installs both, and the first is for POSIX shells
        Path("tools", file).touch(0o755)
    monkeypatch.setenv("PATH", "tools")
    assert command_for(Source(command=f"{name} tsx")) == [os.path.join("tools", "npx.cmd"), "tsx"]


def test_a_file_on_another_drive_keeps_its_whole_path(monkeypatch):
    class OnADrive(PureWindowsPath):
        def absolute(self):
            return self

    monkeypatch.setattr(shell, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(shell, "Path", OnADrive)
    assert shell.relative(OnADrive(r"D:\code\a.py"), OnADrive(r"D:\work")) == "../code/a.py"
    assert shell.relative(OnADrive(r"D:\code\a.py"), OnADrive(r"C:\work")) == "D:/code/a.py"


def test_a_child_gets_a_process_group_in_place_of_a_session(monkeypatch):
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    assert process.own_group() == {"creationflags": 0x200}


def test_a_crash_shows_its_frames_and_its_status():
    dump = 'Windows fatal exception: {}\r\n\r\nStack (most recent call first):\r\n  File "a.py", line {}\r\n'
    printed = "last words\r\n" + dump.format("code 0x8001010d", "1 in load")
    printed += dump.format("access violation", "7 in fit")
    Path("worker.py").write_text(
        """print('{"protocol": 1, "functions": {}}', flush=True); input()\n"""
        f"import os; os.write(2, {printed.encode()!r})"
    )
    with connect(Source(command=shlex.join([sys.executable, "worker.py"]))) as worker:
        reply = worker.call("f", {}, seed=0, timeout=20)
    assert (reply.status, reply.stderr, reply.where) == (
        "crashed",
        "last words",
        'File "a.py", line 7 in fit',
    )
    assert process.death(3221225477) == "ended with Windows status 0xC0000005"
