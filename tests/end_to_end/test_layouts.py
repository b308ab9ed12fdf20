"""Follows the advice on bank conflicts, compiles again, and counts.

With a seed, a number of kernels and an architecture as arguments, it lists what falls short.
"""

import hashlib
import sys
from dataclasses import dataclass

import tile_corpus
from harness import COMPILED, Case, nvcc, values


@dataclass
class Outcome:
    tile: tile_corpus.Tile
    fix: dict
    before: int
    after: int


class Corpus(Case):
    def count(self, entries, arch):
        """Each kernel of the report, by name."""
        text = tile_corpus.program(entries)
        source = COMPILED / "tiles" / f"{hashlib.sha256(text.encode()).hexdigest()[:20]}.cu"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
        self.profile.unlink(missing_ok=True)
        self.simulate(nvcc(source, f"-arch={arch}", "-lineinfo", "-w"))
        return {kernel["name"]: kernel for kernel in self.report()["kernels"]}

    def follow_advice(self, seed, count, arch):
        """The outcome of every fix, and the tiles that have a finding but no fix."""
        tiles = {f"tile{i}": tile for i, tile in enumerate(tile_corpus.tiles(seed, count))}
        first = self.count([(name, tile, None) for name, tile in tiles.items()], arch)
        entries, unfixed = [], []
        for name, tile in tiles.items():
            found = [one for one in first[name]["findings"] if one["kind"].endswith("conflicts")]
            fixes = found[0].get("fixes", []) if found else []
            entries += [(f"{name}_{fix['kind']}", tile, fix) for fix in fixes]
            if found and not fixes:
                unfixed.append(tile)
        second = self.count(entries, arch)
        return unfixed, [
            Outcome(
                tile,
                fix,
                values(first[name.split("_")[0]])["shared_wavefronts"],
                values(second[name])["shared_wavefronts"],
            )
            for name, tile, fix in entries
        ]

    def test_fixes_keep_their_promise(self):
        unfixed, outcomes = self.follow_advice(seed=1, count=48, arch="sm_80")
        self.assertEqual([one for one in outcomes if one.after > one.before], [])
        for kind in ("pad", "swizzle"):
            own = [one for one in outcomes if one.fix["kind"] == kind]
            broken = [one for one in own if one.after != one.fix["wavefronts_after"]]
            self.assertGreaterEqual(len(own), 15, kind)
            self.assertLessEqual(len(broken), 0.1 * len(own), broken)
        other_rows = [one for one in outcomes if one.fix["row_bytes"] != one.tile.row_bytes]
        self.assertLessEqual(len(other_rows), 0.1 * len(outcomes), other_rows)
        self.assertEqual(unfixed, [])


def survey(seed, count, arch):
    case = Corpus()
    case.setUp()
    unfixed, outcomes = case.follow_advice(int(seed), int(count), arch)
    case.doCleanups()
    for one in outcomes:
        if one.after != one.fix["wavefronts_after"] or one.fix["row_bytes"] != one.tile.row_bytes:
            print(one)
    for tile in unfixed:
        print("no fix:", tile)
    print(
        f"{len(outcomes)} fixes:",
        sum(one.after == one.fix["wavefronts_after"] for one in outcomes),
        "as promised,",
        sum(one.after > one.before for one in outcomes),
        "worse than before,",
        sum(one.fix["row_bytes"] == one.tile.row_bytes for one in outcomes),
        "for the declared row",
    )


if __name__ == "__main__":
    survey(*sys.argv[1:])
