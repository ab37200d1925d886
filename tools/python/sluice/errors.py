"""Everything that Sluice raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._core import Schedule


class Error(Exception):
    """The base of the others. On its own, it is a fault in Sluice."""


class InputError(Error, ValueError):
    """A graph, target, option or file is at fault. The message names the cause and the place."""


class OutputError(Error, OSError):
    """A result could not be written."""


class ScheduleError(Error):
    """A schedule does not hold for its graph and target."""


class DoesNotFit(Error):
    """No schedule is within the budget, or a graph does not fit its devices."""

    least: Schedule | None = None
    """The smallest schedule, whose `arena` is the least budget that works. None for a partitioning."""
