"""A table with readable headers, for the page and for LaTeX."""

import re

import pandas as pd
from IPython.display import display

from trackbed.results import html_block

UNITS = {"_mm_per_year": "mm/year", "_m_s2": "m/s²", "_m_s": "m/s", "_km": "km", "_mm": "mm", "_m": "m"}
UNITS["_permille"] = "per mille"
WORDS = {
    "r2": "R²",
    "nrmse": "nRMSE (%)",
    "mape": "MAPE (%)",
    "f1": "F1 (%)",
    "100km": "100 km",
    "cpu": "CPU",
}
WORDS |= {name: name.upper() for name in ("tp", "tn", "fp", "fn")}
WORDS |= {name: f"{name} (%)" for name in ("precision", "recall", "accuracy")}
LATEX = {
    **{each: "\\" + each for each in "&%$#_{}"},
    **{each: f"${each}$" for each in "<>"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "²": "$^2$",
    "⁴": "$^4$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
}
PADDED_DECIMALS = 3
WRAPPED_CHARACTERS = 12  # a longer header is set on two lines


def heading(name: str) -> str:
    """A column's name in words: `max_error_mm` is "Max error (mm)"."""
    suffix = next((end for end in UNITS if name.endswith(end)), "")
    words = " ".join(WORDS.get(word, word) for word in name.removesuffix(suffix).split("_"))
    words = words if words.startswith("nRMSE") else words[:1].upper() + words[1:]
    return words + (f" ({UNITS[suffix]})" if suffix else "")


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text, with its index as the first columns. A missing value is empty."""
    table = table.reset_index(drop=not any(table.index.names))
    text = table.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
    for name in table.select_dtypes("floating"):  # one number of decimals in a column
        decimals = max(
            len(f"{abs(cell):.8f}".rstrip("0").partition(".")[2]) for cell in table[name].fillna(0)
        )
        padded = ["" if pd.isna(cell) else f"{cell + 0:.{decimals}f}" for cell in table[name]]
        # A long number was rounded to its own precision, and zeros after it would claim more.
        text[name] = [cell.rstrip("0").rstrip(".") if decimals > PADDED_DECIMALS else cell for cell in padded]
    return text.rename(columns=lambda name: heading(str(name)))


def show(table: pd.DataFrame) -> None:
    """Display a table with readable headers."""
    text = readable(table)
    html = html_block(text.to_html(index=False, border=0))
    display({"text/html": html, "text/plain": text.to_string(index=False)}, raw=True)


def as_latex(table: pd.DataFrame, caption: str, label: str) -> str:
    """A table to `\\input`. It needs the packages booktabs and adjustbox."""
    text = readable(table)
    numbers = [text.iloc[:, at].str.fullmatch(r"[-+\d.,]*").all() for at in range(text.shape[1])]
    rows = [" & ".join(map(_escaped, row)) + r" \\" for row in text.to_numpy()]
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_escaped(caption)}.}}\label{{{label}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{''.join('r' if each else 'l' for each in numbers)}}}",
        r"\toprule",
        " & ".join(map(_header, text.columns, numbers, strict=True)) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    text = re.sub(r"(?<![\w)])-(?=\d)", "−", text)  # a minus sign, and not the hyphen of a case's name
    return "".join(LATEX.get(each, each) for each in text)


def _header(name: str, number: bool) -> str:
    spaces = [at for at, each in enumerate(name) if each == " "]
    if len(name) <= WRAPPED_CHARACTERS or not spaces:
        return _escaped(name)
    cut = min(spaces, key=lambda at: abs(at - len(name) / 2))
    return rf"\shortstack[{'r' if number else 'l'}]{{{_escaped(name[:cut])}\\{_escaped(name[cut + 1 :])}}}"
