"""Chapter 16's form: upload or name a record and its ledger, and press Run."""

import re
from functools import partial
from html import escape
from typing import Any

import ipywidgets

import trackbed as tb
from support.chapter import as_png
from support.file_browser import keep_upload
from support.own_arguments import as_value
from support.own_files import Request, examine
from support.own_view import as_html
from support.widgets import show_widget
from trackbed.results import html_block

# Jupyter's server drops a message that is too large, and the kernel never hears of it. The Makefile raises the limit.
TOO_LARGE = (
    "An upload of over 10 MB (250 MB under make lab) never arrives, and leaves its box as it was. Drag such a "
    "file into the file browser on the left, right-click it there, choose Copy Path, and paste that here."
)
KINDS = {"One level": "level_file", "Dated runs": "runs_folder", "One ride": "ride_file"}
LIMITS = {"level_file": "level_limit_mm", "runs_folder": "limit_mm"}  # a ride takes none


class Form:
    """The boxes have the names of a `Request`, and start with its values."""

    def __init__(self, request: Request) -> None:
        self.boxes = {
            "level_file": _box("Level", "a table or a workbook"),
            "runs_folder": _box("Runs", "a folder of files like run_2024-03-15.csv; upload them all at once"),
            "ride_file": _box("Ride", "a table, or a phone's zip or folder"),
            "structures_file": _box("Structures", "optional: the bridges and tunnels"),
            "gradients_file": _box("Slopes", "optional: the table of gradients"),
            "level_limit_mm": _box("Limit (mm)", "optional: your limit on the level"),
            "limit_mm": _box("Limit (mm)", "optional: your limit on the low-passed amplitude"),
            "arguments": _box("Arguments", "only if a message asks for one, such as level=3, positive=down"),
        }
        for name, box in self.boxes.items():
            box.value = str(getattr(request, name) or "")
        self.rows = {name: ipywidgets.HBox([box]) for name, box in self.boxes.items()}
        self._renew_uploads()
        named = next((kind for kind in KINDS.values() if getattr(request, kind)), "level_file")
        self.kind = ipywidgets.ToggleButtons(options=KINDS, value=named)
        self.kind.observe(self._choose, "value")
        self.button = ipywidgets.Button(description="Run", button_style="primary")
        self.button.on_click(self._run)
        self.progress = ipywidgets.Output()
        # Not an Output, which would send the downloads back to the kernel in one message that may be too large.
        self.answer = ipywidgets.HTML()
        self._choose()

    def show(self) -> None:
        """Display the form."""
        note = ipywidgets.HTML(_styled(f"<p><small>{TOO_LARGE}</small></p>"))
        parts = [self.kind, *self.rows.values(), note, self.button, self.progress, self.answer]
        show_widget(ipywidgets.VBox(parts), "form")

    def _renew_uploads(self) -> None:
        """Give each path a new button. One whose upload was dropped waits for ever, and sends no other."""
        for name, box in self.boxes.items():
            if name.endswith(("_file", "_folder")):
                upload = ipywidgets.FileUpload(multiple=name in ("runs_folder", "ride_file"))
                upload.observe(partial(self._arrived, box), "value")
                self.rows[name].children = [box, upload]

    def _arrived(self, box: Any, change: Any) -> None:
        files = {file.name: bytes(file.content) for file in change.new}
        if not files:
            return
        change.owner.value, box.value = (), ""  # so that the widget does not keep a copy
        try:
            box.value = keep_upload(files).as_posix()
            self.answer.value = _styled(f"<p>Uploaded: {escape(', '.join(files))}.</p>")
        except OSError as error:
            self._complain(f"The upload could not be saved. {error}")

    def _in_use(self) -> list[str]:
        """The names of the boxes that go with the chosen kind of record."""
        others = [
            name for kind in KINDS.values() if kind != self.kind.value for name in (kind, LIMITS.get(kind))
        ]
        return [name for name in self.boxes if name not in others]

    def _choose(self, _: object = None) -> None:
        for name, row in self.rows.items():
            row.layout.display = None if name in self._in_use() else "none"
        self.answer.value = ""

    def _run(self, _: object) -> None:
        self._renew_uploads()
        values: dict[str, Any] = {name: self.boxes[name].value.strip() for name in self._in_use()}
        if not values[self.kind.value]:
            self._complain(f"Upload a file, or give its path. {TOO_LARGE}")
            return
        for name in values.keys() & LIMITS.values():
            values[name] = as_value(values[name]) if values[name] else None
        self.button.disabled, self.answer.value = True, _styled("<p>Working…</p>")
        self.progress.clear_output()
        with self.progress:  # it shows progress bars, and the traceback of an error that we did not foresee
            try:
                findings = examine(Request(**values))
                picture = as_png(findings.result.plot().figure)  # type: ignore[arg-type]
                image = f'<img alt="The result along the line" src="data:image/png;base64,{picture}">'
                self.answer.value = _styled(image + as_html(findings))
            except (tb.InputError, OSError) as error:
                self._complain(str(error))
            except Exception:
                self._complain("The run failed. Check the arguments against the error above.")
                raise
            finally:
                self.button.disabled = False

    def _complain(self, message: str) -> None:
        hint = "<p>Type the argument into Arguments, and press Run again.</p>" if "=" in message else ""
        text = re.sub("`([^`]+)`", r"<code>\1</code>", escape(message)).replace("\n", "<br>")
        self.answer.value = _styled(f'<p role="alert" style="color: var(--jp-error-color1)">{text}</p>{hint}')


def _box(label: str, hint: str) -> Any:
    # Sent key by key to a busy kernel, all but the first letter would arrive after a press of Run.
    return ipywidgets.Text(
        description=label, placeholder=hint, continuous_update=False, layout={"width": "36rem"}
    )


def _styled(html: str) -> str:
    """HTML that looks in a widget as it would in a cell's output."""
    return f'<div class="jp-RenderedHTMLCommon" style="line-height: 1.5">{html_block(html)}</div>'
