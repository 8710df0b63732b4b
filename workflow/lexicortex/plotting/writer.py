"""Write a directory of figures with their captions."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from lexicortex.io.files import read_json, write_json
from lexicortex.plotting.style import save_figure

CAPTIONS_FILE_NAME = "captions.json"


class FigureWriter:
    """Saves figures to `directory`, each with `stamp`. Call `close` to write the captions."""

    def __init__(self, directory: Path, stamp: str) -> None:
        self.directory, self.stamp = directory, stamp
        self.captions: dict[str, str] = {}

    def add(self, name: str, pages: Iterable[Figure], caption: str) -> None:
        """Save the `pages` of a figure. Later ones are `NAME.page2` etc., as names have no dot."""
        for page_number, figure in enumerate(pages, 1):
            page = name if page_number == 1 else f"{name}.page{page_number}"
            save_figure(figure, self.directory, page, self.stamp)
            self.captions[page] = caption if page_number == 1 else f"Page {page_number} of {name}."

    def copy(self, directory: Path) -> None:
        """Copy the figures in another writer's `directory`, except those whose name is in use."""
        existing_names = set(self.captions)
        for page, caption in read_json(directory / CAPTIONS_FILE_NAME).items():
            if page.partition(".")[0] not in existing_names:
                self.captions[page] = caption
                for suffix in "pdf", "png":
                    shutil.copyfile(
                        directory / f"{page}.{suffix}", self.directory / f"{page}.{suffix}"
                    )

    def close(self) -> None:
        write_json(self.directory / CAPTIONS_FILE_NAME, self.captions)
