"""Results for a person to read, which a notebook shows inline."""

import html
import os
from dataclasses import dataclass, field

from ._bridge import write_file


@dataclass(frozen=True)
class Page:
    """One self-contained web page. As a cell's last value, it shows inline."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_file(path, self.html)

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        style = "width:100%;height:800px;border:0"
        return (
            f'<iframe title="Trellis report" sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'
        )


@dataclass(frozen=True, repr=False)
class Lesson:
    """The worked tables of each algorithm, and the trellis diagram."""

    text: str
    markdown: str
    svg: str

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str:
        return self.markdown
