"""A soak: a site's year, lived through by one process that has the daemon, the server and the model.

Start with `year.py`. `site.py` is what people and programs do, and `device.py` is the process that they do it to.
"""
