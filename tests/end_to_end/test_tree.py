"""The tree and its docs agree. With --write, brings the table in docs/metrics.md up to date."""

import re
import sys
from pathlib import Path

import harness

ROOT = harness.ROOT
METRICS_PAGE = ROOT / "docs/metrics.md"
TABLE_HEAD = "| Key | Unit | Worse | Meaning |\n|---|---|---|---|\n"


def sources(directory):
    return [path for path in (ROOT / directory).rglob("*") if path.suffix in (".c", ".h", ".def")]


def layers():
    """What each folder may include of its siblings, from the table in docs/development.md."""
    page = (ROOT / "docs/development.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)` \|.*\|(.*)\|$", page, re.M)
    return {
        Path(folder): [Path(folder).parent / name for name in re.findall(r"`([\w.]+)`", allowed)]
        for folder, allowed in rows
    }


def top_directories():
    return {folder.parts[0] for folder in layers()}


def includes(path):
    return re.findall(r'^#\s*include "(.+)"', path.read_text(), re.M)


class Layers(harness.Case):
    def test_includes_point_one_way(self):
        for folder, allowed in layers().items():
            self.assertTrue(sources(folder), folder)
            for path in sources(folder):
                for header in map(Path, includes(path)):
                    if header.is_relative_to(folder.parent):
                        sibling = Path(*header.parts[: len(folder.parts)])
                        self.assertIn(sibling, [folder, *allowed], f"{path}: {header}")

    def test_a_folder_builds_only_on_those_above_it(self):
        above = set()
        for folder, allowed in layers().items():
            self.assertLessEqual({path for path in allowed if not path.suffix}, above, folder)
            above.add(folder)

    def test_no_folder_is_left_out_of_its_table(self):
        self.assertLessEqual({"base", "injection", "profiler"}, top_directories())
        for parent in {folder.parent for folder in layers()} - {Path()}:
            for child in (ROOT / parent).iterdir():
                if child.is_dir() and sources(child):
                    self.assertIn(child.relative_to(ROOT), layers())

    def test_only_the_collector_knows_cupti(self):
        for path in set(sources("injection")) - set(sources("injection/collector")):
            self.assertNotRegex(path.read_text(), r"<cupti|\bCUpti", path)

    def test_no_header_includes_itself_through_others(self):
        graph = {
            str(path.relative_to(ROOT)): set(includes(path))
            for directory in top_directories()
            for path in sources(directory)
        }
        while leaves := [name for name, headers in graph.items() if headers.isdisjoint(graph)]:
            for name in leaves:
                del graph[name]
        self.assertEqual(graph, {})

    def test_only_schemas_speaks_sql(self):
        for directory in top_directories() - {"schemas"}:
            for path in sources(directory):
                self.assertNotRegex(path.read_text(), r"\bsqlite3_|\bsql_[a-z]+\(", path)

    def test_the_preload_needs_only_libc(self):
        dynamic = self.execute("readelf", "-d", harness.LIBRARIES / "libwarpstat.so").stdout
        self.assertEqual(
            set(re.findall(r"NEEDED.*\[(.+)\]", dynamic)) - {"libdl.so.2"}, {"libc.so.6"}
        )

    def test_no_library_is_sought_in_the_current_directory(self):
        for path in [harness.WARPSTAT, *filter(Path.is_file, harness.LIBRARIES.rglob("*"))]:
            dynamic = self.execute("readelf", "-d", path).stdout
            for search_path in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", dynamic):
                self.assertNotIn("", search_path.split(":"), path)

    def test_injected_libraries_export_only_their_entry_points(self):
        for library, entry_point in [
            ("libwarpstat.so", r"InitializeInjection|warpstat_on_ending|_[eE]xit$|f?exec"),
            ("libwarpstat-collector.so", r"warpstat_collector_"),
            (
                "device/libcuda.so.1",
                r"(__)?cu(da)?[A-Z]|dlopen$|__gmon_start__|InitializeInjection",
            ),
        ]:
            listing = self.execute("nm", "-D", "--defined-only", harness.LIBRARIES / library).stdout
            names = [line.split()[-1] for line in listing.splitlines()]
            self.assertTrue(names)
            self.assertEqual([name for name in names if not re.match(entry_point, name)], [])


class Docs(harness.Case):
    def metrics_page(self):
        self.record("true")
        rows = self.query("SELECT key, unit, worse, meaning FROM metric ORDER BY key")
        table = "".join("| `{}` | {} | {} | {} |\n".format(*row) for row in rows)
        return METRICS_PAGE.read_text().split(TABLE_HEAD)[0] + TABLE_HEAD + table

    def test_the_metrics_page_is_current(self):
        self.assertEqual(METRICS_PAGE.read_text(), self.metrics_page(), "run test_tree.py --write")

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                path = page.parent / target if target else page
                self.assertTrue(path.exists(), f"{page}: {target}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                    slugs = [
                        re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                    ]
                    self.assertIn(anchor, slugs, page)

    def test_the_readme_lists_every_page(self):
        readme = (ROOT / "README.md").read_text()
        for page in (ROOT / "docs").glob("*.md"):
            self.assertIn(f"(docs/{page.name})", readme)

    def test_every_setting_is_documented(self):
        header = (
            (ROOT / "schemas/session/environment.h").read_text().split("its libraries alone")[0]
        )
        for name in re.findall(r'"(WARPSTAT_\w+)"', header):
            self.assertIn(name, (ROOT / "docs/commands.md").read_text())


if __name__ == "__main__" and sys.argv[1:] == ["--write"]:
    case = Docs()
    case.setUp()
    METRICS_PAGE.write_text(case.metrics_page())
    case.doCleanups()
