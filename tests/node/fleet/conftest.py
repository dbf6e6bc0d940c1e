from managed_support import fleet, open_fleet

__all__ = ["fleet", "open_fleet"]
