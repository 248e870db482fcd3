"""Which records may be averaged: those that differ in nothing but their seed."""

from collections.abc import Iterable, Sequence

from oodlib.results.records import Record

#: The parts of a provenance that must agree, and what to call one of their entries.
COMPARED = {
    "settings": "{}",
    "parameters": "{}",
    "data": "the data of {}",
    "own_code": "the code of {}",
}


def conflicts(first: Record, second: Record) -> list[str]:
    """The settings, sets and modules that both records name, and on which they differ."""
    found = []
    for section, words in COMPARED.items():
        # A record lists only what its chapter has, so the two lists need not be the same.
        ours = first.provenance.get(section, {})
        theirs = second.provenance.get(section, {})
        shared = ours.keys() & theirs.keys() - {"seed", "device"}
        found += [words.format(name) for name in sorted(shared) if ours[name] != theirs[name]]
    return list(dict.fromkeys(found))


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


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def name_seeds(seeds: Iterable[int]) -> str:
    """Seeds in words, as "seed 1" or "seeds 0 and 2"."""
    numbers = [str(seed) for seed in sorted(set(seeds))]
    return f"seed{'s' * (len(numbers) > 1)} {listed(numbers)}"
