"""The store: trained networks, fitted detectors and finished tables, kept on disk.

An entry's key follows from the arguments of the call that made it, and from the code that ran.
Deleting the store is always safe.
"""

from oodlib.store.calls import cached as cached
from oodlib.store.calls import fit as fit
from oodlib.store.calls import train as train

__all__: list[str] = []  # the rest of oodlib uses it; `experiments.cached` is the public way in
