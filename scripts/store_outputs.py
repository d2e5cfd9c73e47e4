"""Run chapters from top to bottom at full size, with claims enforced, and store their outputs.

A notebook is replaced only if the whole run succeeds.
"""

import os
import tempfile

import nbformat
import notebooks
from nbclient import NotebookClient

from contrastlab.saving import replacing

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def execute(notebook: nbformat.NotebookNode) -> None:
    """Run a notebook in an empty folder, in a kernel of this Python."""
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(
            notebook,
            kernel_name="python3",
            record_timing=False,
            store_widget_state=False,
            coalesce_streams=True,
            resources={"metadata": {"path": folder}},
        ).execute()


def store_outputs(name: str) -> None:
    notebook = notebooks.read(name)
    execute(notebook)
    for cell in notebooks.code_cells(notebook):
        for output in cell.outputs:
            if output.get("name") == "stderr":
                raise SystemExit(f"{name} was not stored, as a cell wrote to stderr: {output.text}")
            # A widget dies with its kernel. The slider's HTML and PNG forms remain.
            output.get("data", {}).pop(WIDGET_VIEW, None)
    notebook.metadata.contrastlab = notebooks.output_stamp(name, notebook)
    with replacing(notebooks.CHAPTERS[name]) as scratch:
        nbformat.write(notebook, scratch)
    print(f"{name}: {notebooks.code_cells(notebook)[-1].outputs[-1].text}", flush=True)


def main() -> None:
    chapters = notebooks.chapter_parser(__doc__).parse_args().chapters
    os.environ.update(CONTRASTLAB_PRESET="laptop", CONTRASTLAB_STRICT="1", CONTRASTLAB_PROGRESS="0")
    for name in chapters:
        store_outputs(name)


if __name__ == "__main__":
    main()
