"""However a program was built, linked or loaded, it is simulated or is told why not."""

import importlib.util
import platform
import shutil
import sys
import unittest

import harness
from harness import causes, values

SOURCES = harness.PROGRAMS / "device"
LIBRARIES = harness.TOOLKIT / "lib64"
PTX = SOURCES / "kernels.ptx"
FIND_LIBRARIES = {"LD_LIBRARY_PATH": str(LIBRARIES)}
NO_IMAGE = 209

redirects = unittest.skipUnless(platform.machine() == "x86_64", "needs -cudart shared elsewhere")


def compiled(*flags, source="square.cu"):
    return harness.nvcc(SOURCES / source, "-c", "-Xcompiler", "-fPIC", *flags, suffix=".o")


def linked(code, *flags, source="caller.c"):
    """As nvcc links by default, but without its slow device link."""
    runtime = [f"-L{LIBRARIES}", "-lcudart_static", "-lstdc++", "-ldl", "-lrt"]
    return harness.cc(SOURCES / source, code, *flags, *runtime)


def stock():
    return compiled("-arch=sm_80")


def library(*flags):
    return harness.nvcc(stock(), "-shared", "--no-device-link", *flags, suffix=".so")


class ProgramCase(harness.Case):
    def assert_squares(self, *command, **options):
        self.assertEqual(self.simulate(*command, **options).stdout, "50\n")
        kernel = self.kernel(self.report(), "square")
        self.assertEqual(values(kernel)["global_store_sectors"], 1)
        return kernel

    def notes(self):
        return self.query("SELECT cause, detail FROM note WHERE detail IS NOT NULL")


@redirects
class Linking(ProgramCase):
    def test_static_runtime(self):
        for flags in [], ["-no-pie"], ["-fsanitize=address"]:
            with self.subTest(flags):
                self.assert_squares(linked(stock(), *flags), env={"ASAN_OPTIONS": "detect_leaks=0"})

    def test_shared_runtime_even_when_stripped(self):
        program = harness.cc(
            SOURCES / "caller.c", stock(), "-s", f"-L{LIBRARIES}", "-lcudart", "-lstdc++"
        )
        self.assert_squares(program, env=FIND_LIBRARIES)

    def test_linked_library(self):
        self.assert_squares(harness.cc(SOURCES / "caller.c", library()))

    def test_library_loaded_twice_through_ctypes(self):
        script = (
            "import ctypes, _ctypes, sys\n"
            "for number in 3, 7:\n"
            "    library = ctypes.CDLL(sys.argv[1])\n"
            "    print(library.square_on_device(number))\n"
            "    _ctypes.dlclose(library._handle)"
        )
        self.assertEqual(self.simulate(sys.executable, "-c", script, library()).stdout, "10\n50\n")
        self.assertEqual(self.kernel(self.report(), "square")["launches"], 2)

    def test_stripped_static_runtime_is_told_both_ways_out(self):
        done = self.simulate(linked(stock(), "-s"))
        self.assertLess(int(done.stdout), 0)
        self.assertEqual(
            self.notes(), [("static-runtime", "caller cannot use the simulated device.")]
        )
        self.assertRegex(" ".join(done.stderr.split()), "Do not strip.*-cudart shared")

    def test_a_stripped_runtime_in_a_wheel_gets_advice_for_its_user(self):
        (self.dir / "site-packages").mkdir()
        program = shutil.copy(linked(stock(), "-s"), self.dir / "site-packages")
        self.assertIn("warpstat inspect", self.simulate(program).stderr)
        self.assertEqual([cause for cause, _ in self.notes()], ["packaged-runtime"])

    def test_cuda_12_runtime(self):
        root = harness.vendor("cudart-12.4/targets/*")
        for runtime in ["-lcudart_static", "-ldl", "-lrt"], ["-lcudart", f"-Wl,-rpath,{root}/lib"]:
            with self.subTest(runtime[0]):
                flags = [f"-I{root}/include", f"-L{root}/lib", *runtime]
                self.simulate(harness.cc(SOURCES / "older_runtime.c", *flags), PTX.read_text())
                self.assertEqual(self.kernel(self.report(), "add")["launches"], 2)

    def test_separate_compilation(self):
        flags = ["-arch=sm_80", "-rdc=true", "-DSEPARATE"]
        program = harness.nvcc(
            SOURCES / "square.cu", SOURCES / "factor.cu", SOURCES / "caller.c", *flags
        )
        for arch in "sm_80", "sm_90":  # the second links the PTX as it loads
            kernel = self.assert_squares(program, flags=["--arch", arch])
            self.assertGreater(values(kernel)["registers"], 0)


@redirects
class Cublas(ProgramCase):
    def notes_after(self, *scenario):
        if not (LIBRARIES / "libcublas.so").exists():
            self.skipTest("the toolkit has no cuBLAS")
        flags = [f"-I{harness.TOOLKIT}/include", f"-L{LIBRARIES}", "-lcublas", "-lcublasLt"]
        self.assert_squares(linked(stock(), *flags, source="blas.c"), *scenario, env=FIND_LIBRARIES)
        return self.query("SELECT cause, detail FROM note WHERE cause != 'simulated-device'")

    def test_a_handle_costs_no_note(self):
        self.assertEqual(self.notes_after("handle"), [])

    def test_products_are_computed_on_the_host(self):
        self.assertEqual(self.notes_after("products"), [("blas-on-host", None)])

    def test_other_calls_are_refused_by_name(self):
        self.assertEqual(
            self.notes_after("dot"),
            [("vendor-library", "cublasSdot_v2 cannot run on the simulated device.")],
        )


@redirects
class Architectures(ProgramCase):
    def test_the_device_is_the_one_that_the_program_was_built_for(self):
        self.assertEqual(self.assert_squares(linked(stock()))["arch"], "sm_80")

    def test_a_library_for_many_gpus_gets_the_default_one(self):
        targets = [
            f"-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]" for arch in (80, 120)
        ]
        for flags, arch in (targets, "sm_89"), (targets[1:], "sm_120"):
            shared = harness.nvcc(compiled(*flags), "-shared", "--no-device-link", suffix=".so")
            self.assert_squares(harness.cc(SOURCES / "caller.c", shared))
            self.assertEqual(self.query("SELECT arch FROM device"), [(arch,)])

    def test_a_newer_device_compiles_the_ptx(self):
        kernel = self.assert_squares(linked(stock()), flags=["--arch", "sm_90"])
        self.assertEqual(kernel["metrics"]["spill_store_bytes"], {"value": 0, "source": "compiled"})

    def test_without_a_compiler_the_ptx_has_no_compiled_figures(self):
        kernel = self.assert_squares(
            linked(stock()), flags=["--arch", "sm_90"], env=harness.NO_COMPILER
        )
        self.assertEqual(kernel["metrics"]["registers"], {"value": None, "missing": "ptx-only"})

    def test_an_older_device_refuses_newer_ptx(self):
        done = self.simulate(linked(stock()), flags=["--arch", "sm_75"])
        self.assertEqual(int(done.stdout), -NO_IMAGE)
        [(cause, detail)] = self.notes()
        self.assertEqual(cause, "ptx-too-new")
        self.assertIn("--arch sm_80", detail)

    def test_machine_code_needs_no_ptx(self):
        kernel = self.assert_squares(linked(compiled("-gencode=arch=compute_90,code=sm_90")))
        self.assertEqual(kernel["executed"], "machine-code")

    def test_machine_code_for_another_gpu_names_the_flag(self):
        program = linked(compiled("-gencode=arch=compute_90,code=sm_90"))
        done = self.simulate(program, flags=["--arch", "sm_80"])
        self.assertEqual(int(done.stdout), -NO_IMAGE)
        self.assertIn("-gencode arch=compute_80,code=compute_80", " ".join(done.stderr.split()))
        self.assertIn("no-ptx", causes(self.report()))


class DriverApi(ProgramCase):
    def play(self, *scenarios, image=PTX):
        flags = [f"-I{harness.TOOLKIT}/include", f"-L{LIBRARIES}/stubs", "-lcuda"]
        program = harness.cc(SOURCES / "driver.c", *flags)
        return self.simulate(program, *scenarios, env={"IMAGE": str(image)})

    def test_modules_and_libraries_of_ptx(self):
        self.play("modules", "libraries")
        self.assertEqual(self.kernel(self.report(), "add")["launches"], 4)

    def test_the_first_image_chooses_the_device(self):
        self.play("modules", image=harness.nvcc(PTX, "-fatbin", "-arch=sm_120", suffix=".fatbin"))
        kernel = self.kernel(self.report(), "add")
        self.assertEqual((kernel["arch"], values(kernel)["stack_bytes"]), ("sm_120", 0))

    def test_linking_ptx_as_the_program_runs(self):
        self.play("linking")
        self.assertEqual(self.kernel(self.report(), "add")["launches"], 2)

    def test_entry_points_by_name_and_version(self):
        self.play("addresses")
        self.assertEqual(
            self.notes(), [("unsupported-call", "cuIpcGetMemHandle is not simulated.")]
        )

    def test_first_versions_of_entry_points(self):
        program = harness.cc(harness.PROGRAMS / "faults/plain_entry_point.c", "-ldl")
        self.assertEqual(self.simulate(program).stdout, "0\n")

    def test_tools_that_search_for_the_driver_find_it(self):
        script = 'IFS=:; for each in $LD_LIBRARY_PATH; do ls "$each"; done'
        self.assertIn("libcuda.so.1", self.simulate("sh", "-c", script).stdout)

    def test_bad_ptx_is_located(self):
        self.play("bad_ptx")
        self.assertIn("unreadable-ptx", causes(self.report()))
        self.assertRegex(self.notes()[0][1], r"line 4\b")

    def test_python_bindings_with_nvrtc(self):
        if not importlib.util.find_spec("cuda") or not (LIBRARIES / "libnvrtc.so").exists():
            self.skipTest("needs cuda-bindings and NVRTC")
        done = self.simulate(sys.executable, SOURCES / "bindings.py", env=FIND_LIBRARIES)
        self.assertEqual(done.stdout, f"{sum(range(64)) / 2}\n")
        self.assertEqual(values(self.kernel(self.report(), "halve"))["global_load_sectors"], 8)
        self.assertEqual(self.notes(), [])


class AgainstNvidia(harness.Case):
    def test_errors_have_nvidias_names_and_words(self):
        script = (
            "import ctypes, sys\n"
            "runtime = ctypes.CDLL(sys.argv[1])\n"
            "name, words = runtime.cudaGetErrorName, runtime.cudaGetErrorString\n"
            "name.restype = words.restype = ctypes.c_char_p\n"
            "for code in range(1000): print(code, name(code), words(code))"
        )
        ours, theirs = (
            self.execute(sys.executable, "-c", script, path).stdout.splitlines()
            for path in (harness.LIBRARIES / "device/libcuda.so.1", LIBRARIES / "libcudart.so")
        )
        known = {line for line in ours if "unrecognized" not in line}
        self.assertGreater(len(known), 50)
        self.assertEqual(known - set(theirs), set())

    def test_every_entry_point_of_the_driver_exists(self):
        def exported(path):
            lines = self.execute("nm", "-D", "--defined-only", path).stdout.splitlines()
            return {line.split()[-1] for line in lines}

        ours = exported(harness.LIBRARIES / "device/libcuda.so.1")
        prefixes = ("cu", "__cuda", "InitializeInjectionNvtx")
        self.assertLessEqual(
            {name for name in ours if not name.startswith(prefixes)}, {"__gmon_start__", "dlopen"}
        )
