"""From a profile and a notebook's parameters to the data, networks and detectors of its tables."""
