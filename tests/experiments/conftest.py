from pathlib import Path

import pytest

from oodlib import experiments


@pytest.fixture(scope="session")
def labs(tiny):
    """One tiny lab for each study. They keep their data and networks from test to test."""
    profiles = dict.fromkeys(("moons", "abbasi", "song", "resize"), tiny)
    profiles["predictors"] = str(Path(__file__).with_name("predictors.toml"))
    return {study: experiments.configure(study, profile=path) for study, path in profiles.items()}
