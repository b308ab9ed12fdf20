#include "analysis/binary/cubin.h"
#include "tests/unit/analysis/binary/sample.h"
#include "tests/unit/unit.h"

#define SPILLING_KERNEL "_Z6spillsILi26EEvPfi"
#define INDEXING_KERNEL "_Z7indexesPic"

static void assert_measured(const void *pointer, enum image_kind kind, size_t size)
{
    struct image image;

    assert_true(image_from_pointer(pointer, &image, NULL));
    assert_int_equal(image.kind, kind);
    assert_int_equal(image.size, size);
}

TEST(an_image_is_measured_from_its_pointer)
{
    static const char ptx[] = "// one\n/* two */ .version 8.0\n.target sm_90a, debug\n";
    struct text cubin = sample_read("sample.cubin");
    struct text fatbin = sample_read("sample.fatbin");
    const struct {
        uint32_t magic, version;
        const void *fatbin;
    } wrapper = {0x466243B1, 1, fatbin.data};
    struct image image;
    struct error err;

    assert_measured(cubin.data, IMAGE_CUBIN, cubin.length);
    assert_measured(fatbin.data, IMAGE_FATBIN, fatbin.length);
    assert_measured(&wrapper, IMAGE_FATBIN, fatbin.length);
    assert_measured(ptx, IMAGE_PTX, strlen(ptx));
    assert_false(image_from_pointer(NULL, &image, &err));
    assert_false(image_from_pointer("x", &image, &err));
    assert_contains(err.message, "not a fatbin, a cubin or PTX");
    text_free(&cubin);
    text_free(&fatbin);
}

TEST(the_entry_that_the_driver_would_load_is_selected)
{
    static const struct {
        enum entry_kind kind;
        unsigned device;
        const char *arch;
    } cases[] = {
        {ENTRY_CUBIN, 75, NULL},     {ENTRY_CUBIN, 80, "sm_80"}, {ENTRY_CUBIN, 89, "sm_86"},
        {ENTRY_CUBIN, 90, "sm_90a"}, {ENTRY_CUBIN, 100, NULL},   {ENTRY_PTX, 75, NULL},
        {ENTRY_PTX, 120, "sm_80"},
    };
    struct text fatbin = sample_read("sample.fatbin");
    struct unpacker unpacker = {0};
    struct image image;
    struct image_entry entry;
    struct bytes content;

    assert_true(image_from_pointer(fatbin.data, &image, NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(image_select(&image, cases[i].kind, cases[i].device, &entry),
                         cases[i].arch != NULL);
        if (!cases[i].arch)
            continue;
        assert_string_equal(arch_name(entry.arch).text, cases[i].arch);
        assert_true(image_unpack(&entry, &unpacker, &content, NULL));
        if (entry.kind == ENTRY_CUBIN)
            assert_string_equal(arch_name(cubin_peek_arch(content)).text, cases[i].arch);
        else
            assert_contains((const char *)content.data, ".entry " SPILLING_KERNEL);
    }
    unpacker_free(&unpacker);
    text_free(&fatbin);
}

TEST(an_oversized_entry_is_refused_before_any_allocation)
{
    const struct image_entry entry = {.codec = CODEC_ZSTD, .size = IMAGE_ENTRY_LIMIT_BYTES + 1};
    struct unpacker unpacker = {0};
    struct bytes content;
    struct error err;

    assert_false(image_unpack(&entry, &unpacker, &content, &err));
    assert_contains(err.message, "past the limit of 1024 MiB");
    assert_null(unpacker.buffer);
    assert_null(unpacker.zstd);
}

TEST(a_cubin_gives_parameters_resources_and_ptx)
{
    struct text file = sample_read("sample.cubin");
    struct cubin *cubin = cubin_open(file.data, file.length, NULL);
    struct arena arena = {0};
    struct kernel_parameter *parameters;
    struct text ptx = {0};
    size_t kernel, count;

    assert_false(cubin_find_kernel(cubin, "_Z4walkiPKi", &kernel));
    assert_true(cubin_find_kernel(cubin, INDEXING_KERNEL, &kernel));
    assert_true(cubin_kernel_parameters(cubin, kernel, &arena, &parameters, &count, NULL));
    assert_int_equal(count, 2);
    assert_memory_equal(parameters, ((struct kernel_parameter[]){{0, 8}, {8, 1}}),
                        count * sizeof *parameters);
    assert_true(cubin_find_kernel(cubin, SPILLING_KERNEL, &kernel));

    struct kernel_resources resources = cubin_kernel_resources(cubin, kernel);

    assert_int_equal(resources.register_cap, 24);
    assert_int_equal(resources.shared_bytes, 128);
    assert_int_equal(resources.parameter_bytes, 12);
    assert_int_equal(resources.barriers, 1);
    assert_int_equal(cubin_ptx_count(cubin), 1);
    cubin_ptx(cubin, 0, &ptx);
    assert_contains(text_string(&ptx), "\n.target sm_90\n");
    assert_int_equal(strlen(text_string(&ptx)), ptx.length);
    text_free(&ptx);
    arena_free(&arena);
    cubin_close(cubin);
    text_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_is_measured_from_its_pointer),
        cmocka_unit_test(the_entry_that_the_driver_would_load_is_selected),
        cmocka_unit_test(an_oversized_entry_is_refused_before_any_allocation),
        cmocka_unit_test(a_cubin_gives_parameters_resources_and_ptx),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
