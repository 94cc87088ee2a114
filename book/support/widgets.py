"""Controls for a function that draws a figure."""

import io
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
from IPython.display import display

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def slider(value: float, least: float, most: float, step: float) -> Any:
    """A control that starts at `value`, and gives whole numbers if all four are."""
    whole = all(isinstance(each, int) for each in (value, least, most, step))
    return (ipywidgets.IntSlider if whole else ipywidgets.FloatSlider)(
        value=value, min=least, max=most, step=step
    )


def explore(draw: Callable[..., Any], **controls: Any) -> None:
    """Show `draw(**values)` under controls, given as for `ipywidgets.interact`, and redraw as they move.

    `draw` makes one new matplotlib figure. Its first call is made here, so an error in it fails the cell.
    """
    picture = ipywidgets.Image(format="png", layout={"max_width": "100%"})
    widgets = {}
    for name, control in controls.items():
        widget = widgets[name] = ipywidgets.interactive.widget_from_abbrev(control)
        widget.description = name
        widget.style.description_width = "initial"
        widget.continuous_update = False

    def redraw(_: object = None) -> None:
        draw(**{name: widget.value for name, widget in widgets.items()})
        draw_into(picture)

    redraw()
    for widget in widgets.values():
        widget.observe(redraw, "value")
    row = ipywidgets.HBox(list(widgets.values()), layout={"flex_flow": "row wrap"})
    show_widget(ipywidgets.VBox([row, picture]), f"controls for {', '.join(controls)}")


def show_widget(widget: Any, what: str) -> None:
    """Show a widget, and a line that outlives its kernel and says how to bring it back."""
    text = f"No working {what} here? In JupyterLab (`make lab`), choose Run > Run All Cells."
    display(
        {"text/html": f"<p><small>{escape(text).replace('`', '')}</small></p>", "text/plain": text}, raw=True
    )
    display({WIDGET_VIEW: widget._repr_mimebundle_()[WIDGET_VIEW]}, raw=True)


def draw_into(picture: Any) -> None:
    """Close the current figure, and put it in an image widget."""
    image = io.BytesIO()
    plt.gcf().savefig(image, format="png", dpi="figure", pil_kwargs={"compress_level": 1})
    plt.close()
    picture.value = image.getvalue()
