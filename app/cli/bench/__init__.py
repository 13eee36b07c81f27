"""`asusual bench`: the benchmarks. Each command imports what it measures only when it runs."""

import typer

from asusual.cli.bench.browser import browser
from asusual.cli.bench.guard import guard
from asusual.cli.bench.load import load
from asusual.cli.bench.memory import memory
from asusual.cli.bench.startup import startup

bench_app = typer.Typer(no_args_is_help=True, help="Measure speed, resources and the guard on this machine.")
bench_app.command()(browser)
bench_app.command()(memory)
bench_app.command()(startup)
bench_app.command()(load)
bench_app.command()(guard)
