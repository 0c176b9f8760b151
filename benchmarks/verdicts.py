"""How often the scorecard is right, in worlds with planted effects: `python -m benchmarks.verdicts [--worlds N]`."""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from scipy.stats import binom

from benchmarks.worlds import Effects, opposite, papers_effects, world
from vimenc_core.claims.judging import CLAIMS, finding, verdict
from vimenc_core.progress import progress

CONCLUSIONS = [name for name, claim in CLAIMS.items() if claim.kind == "conclusion"]
MORE_SEEDS = (10, 30)


def tally(
    effects: Effects, n_worlds: int, n_seeds: int, names: Sequence[str], questions: Sequence[str], luck: bool = True
) -> dict[str, Counter]:
    """Per conclusion, how many worlds gave each answer. Under "intervals", how many single intervals missed zero."""
    counts: defaultdict[str, Counter] = defaultdict(Counter)
    for seed in progress(range(n_worlds), f"Worlds with {n_seeds} seeds"):
        subjects = {subject: world(seed, effects, n_seeds, subject=subject, luck=luck) for subject in ("S1", "S2")}
        intervals = {}
        for name in names:
            evidence = subjects[CLAIMS[name].subject]
            if "verdict" in questions:
                counts[name][verdict(CLAIMS[name], evidence).word] += 1
            if "finding" in questions:
                answer = finding(CLAIMS[name], [evidence])
                counts[name][f"finding {answer.word}"] += 1
                intervals |= {
                    (evidence.subject, c.label): c.difference.interval() for c in next(iter(answer.pieces.values()))
                }
        counts["intervals"].update("missed" if low > 0 or high < 0 else "covered" for low, high in intervals.values())
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=200)
    n = parser.parse_args().worlds
    effects = papers_effects()
    equal = {seeds: tally({}, n, seeds, CONCLUSIONS, ["finding"]) for seeds in (3, 1)}
    against = tally(opposite(effects), n, 3, CONCLUSIONS, ["verdict"])
    lucky = tally(effects, n, 3, CONCLUSIONS, ["verdict"])
    planted = {3: tally(effects, n, 3, CONCLUSIONS, ["verdict"], luck=False)}
    short, fewer = CONCLUSIONS, math.ceil(n / 4)  # Worlds with many seeds are slow to make.
    for seeds in MORE_SEEDS:
        counts = planted[max(planted)]
        short = [name for name in short if counts[name]["reproduced"] < 0.8 * counts[name].total()]
        planted[seeds] = tally(effects, fewer, seeds, short, ["verdict"], luck=False)

    print(f"The cells are counts, of {n} worlds of each kind. With more than 3 seeds they are of {fewer}.\n")
    columns = {
        "Equal: holds": (equal[3], "finding holds"),
        "Equal, one seed: holds": (equal[1], "finding holds"),
        "Opposite: reproduced": (against, "reproduced"),
        "Opposite: not reproduced": (against, "not reproduced"),
        "Papers': not reproduced": (planted[3], "not reproduced"),
        "With luck: not reproduced": (lucky, "not reproduced"),
        **{f"Papers', {seeds} seeds: reproduced": (counts, "reproduced") for seeds, counts in planted.items()},
    }
    print(f"| Conclusion | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in CONCLUSIONS:
        cells = [str(counts[name][answer]) if counts[name] else "" for counts, answer in columns.values()]
        print(f"| `{name}` | {' | '.join(cells)} |")
    for seeds, counts in equal.items():
        missed, total = counts["intervals"]["missed"], counts["intervals"].total()
        print(f"\nFor equal models and {seeds} seeds, {missed:,} of {total:,} intervals miss zero.")
    allowed = binom.ppf(0.99, n, 0.05)  # 5%, and what sampling can add to it.
    assert all(counts[name]["finding holds"] <= allowed for counts in equal.values() for name in CONCLUSIONS)
    assert not any(against[name]["reproduced"] for name in CONCLUSIONS)


if __name__ == "__main__":
    main()
