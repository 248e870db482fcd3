import pytest

from oodlib import experiments


@pytest.fixture(scope="session")
def labs(tiny):
    """One tiny lab for each study. They keep their data and networks from test to test."""
    return {s: experiments.configure(s, profile=tiny) for s in ("moons", "abbasi", "song")}
