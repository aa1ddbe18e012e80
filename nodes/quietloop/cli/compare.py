"""`quietloop compare`"""

from typing import Annotated

from typer import Exit, Option

from quietloop.cli import options


def compare(
    source: options.Source = "adet",
    sets: options.Sets = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each scheme.")] = 10,
    workers: options.Workers = None,
    out: options.Out = None,
    json: options.Json = False,
) -> None:
    """Measure what a scenario saves against periodic sending that tracks as well, and against other triggers."""
    scenario = options.load(source, sets)

    from quietloop.analysis.compare import compare, words
    from quietloop.cli import terminal
    from quietloop.record.folder import new_folder

    terminal.show_notes()
    with terminal.counting_runs() as count:
        result = compare(scenario, seeds=seeds, workers=workers, out=out, watch=lambda: count(scenario.name))
    folder = out or result.save(new_folder(f"compare-{scenario.name}"))

    if json:
        terminal.print_json(result.summary | {"folder": str(folder)})
    else:
        for table in words.tables(result.summary):
            terminal.print_table(table)
        terminal.results.print(words.method(result.summary), style="dim")
        terminal.results.print(f"Report: {folder / 'report.html'}\n", soft_wrap=True)
        if caveat := words.caveat(result.summary):
            terminal.results.print(caveat, soft_wrap=True)
        terminal.results.print(str(result), style="bold", soft_wrap=True)
    if result.summary["status"] != "ok":
        raise Exit(1)
