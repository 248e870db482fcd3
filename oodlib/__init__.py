"""Out-of-distribution detection, small enough to read.

Import the part that you need, as in ``from oodlib import data, models, training``. The public
names of a module are those in its ``__all__``; everything else is private.
"""

__version__ = "0.1.0"
