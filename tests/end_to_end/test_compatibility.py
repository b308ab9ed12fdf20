"""Profiles of every released format open whole, and the schema's documented queries work.

tests/fixtures/format-1.db holds two ranks of examples/demo.cu on the test double, the second with
counters denied. Its times are the double's, not a GPU's.
"""

import hashlib
import re

import harness

FIXTURES = harness.ROOT / "tests/fixtures"
FORMAT_1 = FIXTURES / "format-1.db"


class Compatibility(harness.Case):
    def names(self, kind, profile):
        listed = self.query("SELECT name FROM sqlite_master WHERE type = ?", kind, profile=profile)
        return [name for (name,) in listed]

    def test_there_is_a_fixture_for_each_format(self):
        self.record("true")
        [(current,)] = self.query("PRAGMA user_version")
        for version in range(1, current + 1):
            fixture = FIXTURES / f"format-{version}.db"
            self.assertEqual(self.query("PRAGMA user_version", profile=fixture), [(version,)])

    def test_every_row_and_view_column_survives_a_merge(self):
        for fixture in FIXTURES.glob("format-*.db"):
            self.warpstat("merge", "-o", self.profile, fixture)
            for table in set(self.names("table", fixture)) - {"metric"}:
                count = f"SELECT count(*) FROM {table}"
                self.assertGreater(self.query(count, profile=fixture)[0][0], 0, table)
                self.assertEqual(self.query(count), self.query(count, profile=fixture), table)
            for view in self.names("view", fixture):
                columns = self.query("SELECT name FROM pragma_table_info(?)", view, profile=fixture)
                select = f"SELECT {', '.join(name for (name,) in columns)} FROM {view}"
                self.assertCountEqual(self.query(select), self.query(select, profile=fixture))

    def test_format_1_reads_as_it_did_and_is_left_unchanged(self):
        digest = hashlib.sha256(FORMAT_1.read_bytes()).digest()
        report = self.report(FORMAT_1)
        transpose = self.kernel(report, "transpose(")
        self.assertEqual((transpose["launches"], transpose["grid"]), (2, [32, 32, 1]))
        self.assertEqual(harness.values(transpose)["shared_load_conflicts"], 1024 * 32 * 31)
        self.assertEqual(harness.values(transpose)["duration_ns"], 6194)
        self.assertEqual(harness.values(self.kernel(report, "moments("))["spill_store_bytes"], 148)
        self.assertIn("counters-restricted", self.warpstat("explain", FORMAT_1).stdout)
        self.assertIn("demo.cu:53", self.warpstat("report", FORMAT_1, "--range", "demo").stdout)
        for form in ("csv", "html", "trace"):
            self.assertIn(
                "moments_fixed", self.warpstat("report", FORMAT_1, "--format", form).stdout
            )
        self.warpstat("diff", FORMAT_1, FORMAT_1, "--fail-on", "spill_store_bytes>+0")
        self.assertEqual(hashlib.sha256(FORMAT_1.read_bytes()).digest(), digest)

    def test_format_1_simulated_nothing_but_ptx(self):
        self.warpstat("merge", "-o", self.profile, FORMAT_1)
        rows = self.query("SELECT DISTINCT source, executed FROM sample ORDER BY 1")
        self.assertEqual(rows, [("measured", None), ("simulated", "ptx")])

    def test_the_documented_queries_give_rows(self):
        self.warpstat("merge", "-o", self.profile, FORMAT_1)
        queries = re.findall(
            r"```sql\n(.*?)```", (harness.ROOT / "docs/report.md").read_text(), re.S
        )
        self.assertTrue(queries)
        for query in queries:
            self.assertTrue(self.query(query), query)
