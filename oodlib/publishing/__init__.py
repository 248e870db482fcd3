"""Running the notebooks, building the site from them, and making copies and handouts.

Nothing here imports torch: each notebook runs in a process of its own.
"""

__all__: list[str] = []  # the commands build, run and init are the public way in
