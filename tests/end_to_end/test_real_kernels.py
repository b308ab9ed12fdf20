"""Programs built on NVIDIA's own libraries and headers pass their checks on the simulator."""

import platform
import unittest

import harness

# Only on x86-64 can nvcc's default, the static runtime, be redirected.
RUNTIME = "static" if platform.machine() == "x86_64" else "shared"


class RealKernels(harness.Case):
    def assert_passes(self, name, arch, parts):
        # PTX alone, since ptxas would add nothing here but time.
        code = f"-gencode=arch=compute_{arch},code=compute_{arch}"
        program = harness.nvcc(harness.PROGRAMS / "ptx" / name, code, "-cudart", RUNTIME)
        done = self.simulate(program)
        self.assertEqual(done.stdout.splitlines(), [f"{part} ok" for part in parts])

    def test_thrust_and_cub(self):
        parts = ["transform", "reduce", "scan", "merge_sort", "radix_sort"]
        self.assert_passes("libraries.cu", "90", parts)

    def test_cooperative_groups_and_barriers(self):
        parts = ["groups", "grid_barrier", "asynchronous_copies"]
        self.assert_passes("cooperation.cu", "90", parts)

    def test_tensor_cores(self):
        self.assert_passes("matrices.cu", "80", ["wmma_products", "mma_product"])

    def test_narrow_formats_and_the_maths_library(self):
        self.assert_passes("numerics.cu", "120a", ["halves", "bfloats", "narrow_formats", "maths"])


if __name__ == "__main__":
    unittest.main()
