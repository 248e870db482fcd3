"""``python -m oodlib``, for where the ``oodlib`` command is not on the path."""

from oodlib.cli import main

raise SystemExit(main())
