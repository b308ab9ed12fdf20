"""Hopper's barriers, copies, products and clusters."""

import harness


def program(source, arch="90a"):
    """For sm_120, ptxas adds calls that are never made, which must not send a kernel to its PTX."""
    target = f"-gencode=arch=compute_{arch},code=sm_{arch}"
    if arch == "120":
        target = "-arch=sm_120"
    return harness.nvcc(harness.PROGRAMS / "ptx" / source, target, "-cudart", "shared")


class Results(harness.Case):
    def assert_passes(self, source, parts, arch="90a"):
        done = self.simulate(
            program(source, arch),
            flags=[f"--arch=sm_{arch.rstrip('a')}"],
        )
        self.assertEqual(done.stdout.splitlines(), [f"{part} ok" for part in parts])

    def test_mbarriers(self):
        for arch in "90a", "120":
            self.assert_passes("mbarriers.cu", ["phases", "waits", "onlookers"], arch)

    def test_bulk_and_tensor_copies(self):
        parts = ["plain", "swizzles_and_edges", "steps_and_fills", "edited_map", "stores"]
        self.assert_passes("bulk_copies.cu", parts)
        parts.remove("edited_map")
        self.assert_passes("bulk_copies.cu", parts, "120")

    def test_warp_group_products(self):
        self.assert_passes("warp_groups.cu", ["halves", "other_types"])
        for kernel in self.report()["kernels"]:
            self.assertEqual(kernel["metrics"]["shared_conflicts"]["bound"], "at_least")
            self.assertNotIn("bound", kernel["metrics"]["global_store_sectors"])

    def test_clusters(self):
        self.assert_passes("clusters.cu", ["places", "distributed_memory", "messages", "multicast"])

    def test_tensor_memory_is_refused_by_name(self):
        done = self.simulate(
            program("tensor_memory.cu", "100a"),
            flags=["--arch=sm_100"],
            status=1,
        )
        self.assertIn("does not support tensor memory", done.stderr)


class BesideAGpu(harness.Case):
    def assert_moves(self, source, read_bytes, written_bytes, arch="90a"):
        behaviours = ["deny-counters", "skip-kernels", f"arch={arch.rstrip('a')}"]
        self.on_double(program(source, arch), "large", behaviours=behaviours)
        [kernel] = self.report()["kernels"]
        for metric, expected in [
            ("dram_read_bytes", read_bytes),
            ("l2_read_sectors", read_bytes / 32),
            ("footprint_write_bytes", written_bytes),
        ]:
            self.assertNotEqual(kernel["metrics"][metric].get("bound"), "at_least")
            self.assertAlmostEqual(kernel["metrics"][metric]["value"] / expected, 1, delta=0.02)

    def test_tensor_copies_have_dram_traffic(self):
        self.assert_moves("bulk_copies.cu", 4 << 20, 4 << 20)

    def test_a_multicast_is_read_once(self):
        self.assert_moves("clusters.cu", 4 << 20, 1 << 20)

    def test_a_kernel_with_tensor_memory_is_counted_all_the_same(self):
        self.assert_moves("tensor_memory.cu", 2 << 20, 1 << 20, "100a")
        self.assertNotIn("tensor_fmas", self.report()["kernels"][0]["metrics"])
