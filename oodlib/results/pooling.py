"""Which records may be averaged: those that differ in nothing but their seed."""

from collections.abc import Iterable

from oodlib.results.records import Record


def conflicts(first: Record, second: Record) -> list[str]:
    """The settings and sets that both records name, and on which they differ. The seed may."""
    ours, theirs = first.provenance, second.provenance
    # A record lists only what it depends on, so the two lists need not be the same.
    shared_settings = sorted(ours["settings"].keys() & theirs["settings"].keys() - {"seed"})
    found = [name for name in shared_settings if ours["settings"][name] != theirs["settings"][name]]
    for name in sorted(ours["data"].keys() & theirs["data"].keys()):
        if ours["data"][name] != theirs["data"][name]:
            found.append(f"the data of {name}")
    return found


def differences(first: Record, second: Record) -> list[str]:
    """What, besides the seed, tells apart two records of one experiment and task."""
    ours, theirs = first.provenance, second.provenance
    found = conflicts(first, second)
    if ours["stand_ins"] != theirs["stand_ins"]:
        found.append("stand_ins")
    for name in sorted(ours["data"].keys() ^ theirs["data"].keys()):
        found.append(f"the data of {name}")
    if (ours["hardware"]["device"] == "cpu") != (theirs["hardware"]["device"] == "cpu"):
        found.append("the device")
    return found


def like_groups(records: Iterable[Record]) -> list[list[Record]]:
    """The records of one experiment and task, in groups that differ only in their seeds."""
    groups: list[list[Record]] = []
    for record in records:
        for group in groups:
            if not any(differences(member, record) for member in group):
                group.append(record)
                break
        else:
            groups.append([record])
    return groups


def name_seeds(seeds: Iterable[int]) -> str:
    """Seeds in words, as "seed 1" or "seeds 0 and 2"."""
    *others, last = [str(seed) for seed in sorted(set(seeds))]
    return f"seeds {', '.join(others)} and {last}" if others else f"seed {last}"
