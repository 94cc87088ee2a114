"""What every command promises: what it prints, what it leaves in a folder, and how it stops."""

import io
import signal
import sys

import pytest

import trackbed as tb
from trackbed.cli import main
from trackbed.io import output
from trackbed.notebooks.page import SAMPLES

IDENTIFY = ["identify", str(SAMPLES / "inspection.csv"), "--out"]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "read", "name"),
    [("identify", tb.read_level, "inspection.csv"), ("settlement", tb.read_ride, "ride.csv")],
)
def test_all_that_was_assumed_is_printed_even_to_a_windows_code_page(
    tmp_path, monkeypatch, command, read, name
):
    ledger = tmp_path / "桥.csv"
    start_m = 412_500 if command == "identify" else 500
    ledger.write_text(f"Type,From (m),To (m)\nBridge,{start_m},{start_m + 90}\nCulvert,0,4\n")
    monkeypatch.setattr(
        sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    )
    assert main([command, str(SAMPLES / name), "--structures", str(ledger), "--out", str(tmp_path)]) == 0
    history = [*read(SAMPLES / name).history, *tb.read_ledger(ledger).history]
    assert any("桥" in line for line in history)
    for line in history:
        assert line.rstrip(".").encode("cp1252", "backslashreplace") in console.buffer.getvalue()


def test_a_folder_holds_one_commands_results(tmp_path, capsys):
    assert main([*IDENTIFY, str(tmp_path)]) == 0
    written = files(tmp_path)
    for other in ["settlement", "unread.csv"], ["report", "inspection", "unread.csv"]:
        assert main([*other, "--out", str(tmp_path)]) == 2
        assert "a result of `trackbed identify`" in capsys.readouterr().err and files(tmp_path) == written
    assert main([*IDENTIFY, str(tmp_path), "--min-score", "999"]) == 0
    assert "in place of the earlier results" in capsys.readouterr().out
    assert files(tmp_path)["deformations.csv"].count(b"\n") == 1


def test_results_with_no_receipt_are_refused_before_the_work(tmp_path, capsys):
    (tmp_path / "unjudged.csv").write_bytes(b"old")
    assert main(["identify", "unread.csv", "--out", str(tmp_path)]) == 2
    assert "not on record" in capsys.readouterr().err and files(tmp_path) == {"unjudged.csv": b"old"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_results_are_written_is_quiet_and_leaves_nothing(
    tmp_path, monkeypatch, capsys, number
):
    monkeypatch.setattr(output, "write_csv", lambda *_: signal.raise_signal(number))
    # So that a command with no handler of its own fails this test, rather than ends them all.
    ours = signal.default_int_handler if number == signal.SIGINT else lambda *_: pytest.fail("not handled")
    usual = signal.signal(number, ours)
    try:
        with pytest.raises(SystemExit) as ended:
            sys.exit(main([*IDENTIFY, str(tmp_path / "out")]))
    finally:
        assert signal.signal(number, usual) is ours
    assert ended.value.code == 128 + number
    assert not capsys.readouterr().err and not files(tmp_path)
