import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import jupytext
import pandas as pd
import papermill
import pytest

from trackbed.cli import main
from trackbed.notebooks import home, pairs
from trackbed.notebooks.runner import execute

CHAPTER = """
# %% tags=["parameters"]
height = 1.0
retrain = False

# %%
import time

import matplotlib.pyplot as plt
import pandas as pd

from support.chapter import Chapter

chapter = Chapter("A")
plt.plot([0, height])
chapter.figure(plt.gcf(), 4, "A line")
print("Timing:", time.time())
chapter.scores([{"item": "table_2", "case": "x", "quantity": "f1", "reported": 98.2, "ours": height, "verdict": "x"}])
chapter.table(pd.DataFrame({"max_error_mm": [height]}), 2, "A table")
"""


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "runs" not in path.parts
    }


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, root):
    folder = tmp_path_factory.mktemp("first_run")
    shutil.copytree(root / "book/support", folder / "book/support")
    (folder / "book/01_one.py").write_text(CHAPTER)
    assert main(["figures", str(folder)]) == 0
    return folder


@pytest.fixture
def book(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path, dirs_exist_ok=True)


def test_a_second_run_and_experiments_leave_the_book_as_it_was(book):
    assert list(pd.read_csv(book / "figures/scorecard.csv").loc[0, ["paper", "reported", "ours"]]) == [
        "A",
        98.2,
        1,
    ]
    before = contents(book)
    assert book / "figures/paper_a/figure_04.png" in before
    assert main(["figures", str(book)]) == 0
    assert main(["figures", str(book), "-p", "height", "2", "-p", "retrain", "true"]) == 0
    assert contents(book) == before
    (scores,) = book.glob("runs/*/scorecard.csv")
    assert pd.read_csv(scores)["ours"][0] == 2

    (book / "book/01_one.py").write_text(CHAPTER.replace("1.0", "3.0"))
    assert main(["figures", str(book), "--from-scripts"]) == 0
    assert contents(book / "figures") == {
        path: each for path, each in before.items() if "figures" in path.parts
    }


def test_mistakes_are_refused_before_anything_runs(book, capsys):
    for arguments, message in [
        (["-p", "hieght", "2"], "Did you mean height"),
        (["-p", "retrain", "no"], "takes a value like False"),
        (["--only", "99"], "No chapter starts with 99"),
    ]:
        assert main(["figures", str(book), *arguments]) == 2
        assert message in capsys.readouterr().err
    with pytest.raises(papermill.PapermillExecutionError, match="no parameter hieght"):
        papermill.execute_notebook(
            book / "book/01_one.ipynb",
            None,
            {"hieght": 2},
            kernel_name="python3",
            language="python",
            cwd=book / "book",
        )

    notebook = book / "book/01_one.ipynb"
    notebook.write_text(edited := notebook.read_text().replace("A line", "A reader's edit"))
    assert not pairs.agree(book / "book/01_one.py")
    assert main(["figures", str(book)]) == 2 and notebook.read_text() == edited


def test_the_book_is_copied_out_and_a_readers_changes_are_kept(tmp_path, capsys):
    assert main(["book", str(tmp_path)]) == 0
    assert (tmp_path / "book/00_tour.ipynb").exists() and (tmp_path / "data/paper_a/plain_0.csv").exists()
    assert (tmp_path / "book/support/descriptions.toml").exists()
    (tmp_path / "book/00_tour.py").write_text("mine")
    assert main(["book", str(tmp_path)]) == 2 and "00_tour.py" in capsys.readouterr().err
    assert (tmp_path / "book/00_tour.py").read_text() == "mine"


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_vector_figures_follow_the_readers_look_and_tables_are_latex(book, kind, start):
    look = book / "book/support/look.py"
    look.write_text(look.read_text().replace("7.2 ", "5.0 ").replace("| {} ", '| {"blue": "#123456"} '))
    assert main(["figures", str(book), "--format", kind]) == 0
    figure = (book / f"figures/paper_a/figure_04.{kind}").read_bytes()
    assert figure.startswith(start) and b"360" in figure  # points in five inches
    assert b"#123456" in figure if kind == "svg" else b"/Type3" not in figure
    assert r"Max error\\(mm)" in (book / "figures/paper_a/table_2.tex").read_text()


def write_chapter(folder, name, *cells):
    script = folder / f"book/{name}.py"
    script.parent.mkdir(exist_ok=True)
    script.write_text("".join(f"# %%\n{cell}\n\n" for cell in cells))
    return script


def test_what_a_reader_saves_during_a_run_is_kept(tmp_path, capsys):
    save = "open('{}', 'a').write('# mine')"
    write_chapter(tmp_path, "01_one", save.format("01_one.ipynb"))
    script = write_chapter(tmp_path, "02_two", save.format("02_two.py"))
    assert main(["figures", str(tmp_path)]) == 0
    assert (tmp_path / "book/01_one.ipynb").read_text() == "# mine"
    assert script.read_text().endswith("# mine") and not script.with_suffix(".ipynb").exists()
    errors = capsys.readouterr().err
    assert "01_one was saved during the run" in errors and "02_two was saved during the run" in errors


@contextmanager
def full_disk(largest_bytes):
    """Make the system itself cut short every file that grows past this size."""
    resource = pytest.importorskip("resource", reason="only Unix can limit a file's size")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_cuts_no_notebook(tmp_path, capsys):
    script = write_chapter(tmp_path, "01_one", "print('x' * 200_000)")
    jupytext.write(jupytext.read(script), script.with_suffix(".ipynb"))
    before = contents(tmp_path / "book")
    with full_disk(100_000):
        status = main(["figures", str(tmp_path)])
    assert status == 2 and "File too large" in capsys.readouterr().err
    assert contents(tmp_path / "book") == before


def test_a_full_disk_replaces_none_of_a_chapters_files_and_a_copy_can_be_tried_again(tmp_path):
    index, figure = tmp_path / "index.csv", tmp_path / "figure.png"
    home.write_whole({index: b"old", figure: b"old"})
    with full_disk(1000), pytest.raises(OSError):
        home.write_whole({index: b"new", figure: bytes(2000)})
    with full_disk(100_000), pytest.raises(OSError):
        home.copy_book(tmp_path)
    assert contents(tmp_path) == {index: b"old", figure: b"old"}
    home.copy_book(tmp_path)
    assert pairs.agree(tmp_path / "book/00_tour.py")


def test_a_figure_has_the_permissions_of_its_folder_and_not_of_the_scratch_folder(tmp_path):
    private = "os.umask(0o077)\nos.chdir(os.environ['TRACKBED_OUTBOX'])\nos.mkdir('ours')"
    write_chapter(tmp_path, "01_one", "import os", private, "open('ours/a.png', 'w').close()")
    assert main(["figures", str(tmp_path)]) == 0
    for made, ordinary in (("figures/ours", "book"), ("figures/ours/a.png", "book/01_one.py")):
        assert (tmp_path / made).stat().st_mode == (tmp_path / ordinary).stat().st_mode


def test_the_users_backend_and_kernel_are_not_taken(tmp_path, monkeypatch):
    spec = tmp_path / "kernels/python3/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["another-python"], "display_name": "Mine", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    source = jupytext.reads("import sys, pylab\nprint(sys.prefix)\n_ = pylab.plot([0, 1])", "py:percent")
    printed, figure = execute(source, {}, tmp_path, "A notebook").cells[0].outputs
    assert printed.text.strip() == sys.prefix and "image/png" in figure.data


INTERRUPTED = """
import signal, sys, pathlib, jupytext
from trackbed.notebooks.runner import execute, run_book
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
book = pathlib.Path("book")
try:
    {call}
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize(
    ("call", "kernels", "sent"),
    [
        ("run_book(book.parent, [], {})", 2, signal.SIGINT),
        ("execute(jupytext.read(book / '01_a.py'), {}, book, 'A')", 1, signal.SIGTERM),
    ],
    ids=["run_book", "execute"],
)
def test_an_interrupted_run_ends_quietly_and_leaves_nothing(tmp_path, call, kernels, sent):
    start = "import os, time\nopen(f'../{os.getpid()}.pid', 'w').close()"
    write_chapter(tmp_path, "01_a", start, "time.sleep(100)")
    for name in ("02_b", "03_c"):  # many short cells, and a chapter that must never start
        write_chapter(tmp_path, name, start, *["time.sleep(0.5)"] * 200)
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED.format(call=call)],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
    ) as run:
        while run.poll() is None and len(list(tmp_path.glob("*.pid"))) < kernels:
            time.sleep(0.05)
        run.send_signal(sent)
        assert run.communicate(timeout=30)[1] == b"" and run.returncode == 128 + sent
    assert not list(scratch.iterdir()) and len(list(tmp_path.glob("*.pid"))) == kernels
    for file in tmp_path.glob("*.pid"):
        with pytest.raises(ProcessLookupError):
            os.kill(int(file.stem), 0)
