"""Statistics as a table, JSON, CSV or a web page."""

import csv
import io
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import asdict

from darkcat.adjudicate.intervals import Estimate
from darkcat.adjudicate.stats_model import Stats
from darkcat.report.escape import csv_cell, json_document
from darkcat.report.screen import BOLD, DIM, Screen, column_widths, stdout_has_colour, stdout_width
from darkcat.report.stats_tables import LEGEND, Table, overview, tables

CSV_COLUMNS = ("model", "prompt_version", "figure", "scope", "value", "low", "high", "n", "enough")


def render_stats(stats: Stats, form: str) -> str:
    if form == "json":
        return json_document(stats)
    if form == "csv":
        return as_csv(stats)
    if form == "html":
        from darkcat.report.stats_page import stats_page

        return stats_page(stats)
    return as_table(stats, width=stdout_width(), colour=stdout_has_colour())


def as_table(stats: Stats, *, width: int, colour: bool) -> str:
    screen = Screen(width, colour)
    for sentence in overview(stats):
        screen.write(sentence)
    for table in tables(stats):
        _table(screen, table)
    if stats.models:
        screen.heading(LEGEND, DIM)
    return screen.text()


def as_csv(stats: Stats) -> str:
    """One figure a row, so that every figure fits the same columns."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for *labels, value in _figures(stats):
        numbers = asdict(value).values() if isinstance(value, Estimate) else (value, None, None, None, None)
        writer.writerow([*(csv_cell(str(label)) for label in labels), *numbers])
    return output.getvalue()


def _table(screen: Screen, table: Table) -> None:
    screen.heading(table.title)
    screen.write(table.caption, style=DIM)
    widths = column_widths([table.headings, *table.rows])
    if sum(widths) + 2 * len(widths) <= screen.width:
        screen.row(table.headings, widths, indent=2, style=BOLD)
        for row in table.rows:
            screen.row(row, widths, indent=2)
        return
    label_width = max(map(len, table.headings[1:])) + 2
    for name, *cells in table.rows:
        screen.write(name, indent=2, style=BOLD)
        for heading, cell in zip(table.headings[1:], cells, strict=True):
            screen.write(cell, indent=4, label=heading.ljust(label_width), label_style="")


def _figures(stats: Stats) -> Iterator[tuple[object, ...]]:
    for row in stats.models:
        yield from _fields(row, row.model, row.prompt_version, "")
        for status, count in row.failures.items():
            yield row.model, row.prompt_version, "failures", status, count
        for category in row.categories:
            yield from _fields(category, row.model, row.prompt_version, category.category)
    for panel in stats.panels:
        models = " + ".join(panel.models)
        yield from _fields(panel, "", panel.prompt_version, models)
        for without in panel.without:
            yield from _fields(without, without.model, panel.prompt_version, models)
    for pair in stats.overlaps:
        yield from _fields(pair, pair.models[0], pair.prompt_version, pair.models[1])


def _fields(row: Struct, model: str, version: str, scope: str) -> Iterator[tuple[object, ...]]:
    for name, value in asdict(row).items():
        if not isinstance(value, str | tuple | dict):
            yield model, version, name, scope, value
