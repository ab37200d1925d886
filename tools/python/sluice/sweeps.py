"""Hands the models of a sweep to an executor."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

from ._core import Graph, Model, SearchSpace, Stop, SweepRow, Target, parse_size, sweep_model

Path = str | os.PathLike[str]


def sweep(
    models: Iterable[Graph | Model | Path],
    targets: Iterable[Target | Path] = (),
    budgets: Iterable[int | str] = (),
    *,
    quick: bool = False,
    external_inputs: bool = False,
    external_outputs: bool = False,
    space: SearchSpace | None = None,
    time_limit: float | None = None,
    executor: Executor | None = None,
    window: int = 256,
) -> Iterator[SweepRow]:
    """Plans each model for each target and budget, and yields the rows in that order.

    A case that fails is a row. `quick` seeks only the least memory. `external_inputs` and `external_outputs`
    apply to files. Without an `executor`, a thread on each core does the work. At most `window` models are
    taken ahead of the rows, so it should be several times the number of workers.
    """
    for name, values in (("models", models), ("targets", targets), ("budgets", budgets)):
        if isinstance(values, str | os.PathLike):
            raise TypeError(f"{name} must be a list or an iterator; write [{values!r}]")
    rows_of = partial(
        _rows_of,
        targets=[target if isinstance(target, Target) else Target(target) for target in targets],
        budgets=[parse_size(budget) for budget in budgets],
        quick=quick,
        external_inputs=external_inputs,
        external_outputs=external_outputs,
        space=space or SearchSpace(),
        time_limit=time_limit,
    )
    return _spread(rows_of, models, executor, window)


def _rows_of(index: int, model: Graph | Model | Path, **options: Any) -> list[SweepRow]:
    """Executors pickle the function that they are given, which a compiled one does not allow."""
    return sweep_model(index, model, **options)


def _spread(
    rows_of: partial[list[SweepRow]],
    models: Iterable[Graph | Model | Path],
    executor: Executor | None,
    window: int,
) -> Iterator[SweepRow]:
    pending: deque[Future[list[SweepRow]]] = deque()
    with ExitStack() as cleanup:
        if executor is None:
            executor = cleanup.enter_context(ThreadPoolExecutor(os.cpu_count(), "sluice"))
            stop = Stop()
            cleanup.callback(stop.request)
            rows_of = partial(rows_of, stop=stop)
        try:
            for index, model in enumerate(models):
                pending.append(executor.submit(rows_of, index, model))
                while pending and (len(pending) >= window or pending[0].done()):
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
