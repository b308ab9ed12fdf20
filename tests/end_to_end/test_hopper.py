"""Hopper's barriers, copies, products and clusters, from machine code alone."""

import harness


def program(source, arch="90a"):
    target = f"-gencode=arch=compute_{arch},code=sm_{arch}"
    return harness.nvcc(harness.PROGRAMS / "ptx" / source, target, "-cudart", "shared")


class Results(harness.Case):
    def assert_passes(self, source, parts, arch="90a"):
        done = self.simulate(
            program(source, arch),
            flags=[f"--arch=sm_{arch.rstrip('a')}"],
            env={"LD_LIBRARY_PATH": str(harness.TOOLKIT / "lib64")},
        )
        self.assertEqual(done.stdout.splitlines(), [f"{part} ok" for part in parts])

    def test_mbarriers(self):
        for arch in "90a", "120":
            self.assert_passes("mbarriers.cu", ["phases", "waits"], arch)
