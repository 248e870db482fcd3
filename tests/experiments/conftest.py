import pytest

from oodlib import experiments


@pytest.fixture(scope="session")
def labs(tiny):
    """One tiny lab for each study. They keep their data and networks from test to test."""
    studies = ("moons", "abbasi", "song", "resize")
    return {study: experiments.configure(study, profile=tiny) for study in studies}
