"""Lets objects start afresh in a forked child, where only the thread that forked goes on.

A lock that another thread held at that moment would never be released there, and a worker thread would never finish.
"""

import os
from abc import ABC, abstractmethod
from weakref import WeakSet


class ForkAware(ABC):
    def watch_forks(self) -> None:
        """Has the two methods below called at every fork, for as long as this object lives."""
        _watching.add(self)

    def before_fork(self) -> None:  # noqa: B027 - most objects have nothing to wait for
        """Runs in the parent just before a fork, to wait for work that the child could not finish."""

    @abstractmethod
    def after_fork(self) -> None:
        """Runs in the child, to replace whatever belonged to the parent's other threads."""


_watching: WeakSet[ForkAware] = WeakSet()


def _before_fork() -> None:
    for watcher in list(_watching):
        watcher.before_fork()


def _after_fork() -> None:
    for watcher in list(_watching):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
