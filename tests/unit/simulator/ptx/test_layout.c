#include "simulator/ptx/layout.h"
#include "tests/unit/simulator/ptx/find.h"
#include "tests/unit/simulator/ptx/variables.h"
#include "tests/unit/unit.h"

static uint32_t offset_of(const struct ptx_module *module, const struct kernel_layout *layout,
                          const char *name)
{
    return layout_shared_offset(layout, find_variable(module, name));
}

TEST(places_only_the_shared_variables_that_a_kernel_reaches)
{
    static const char text[] =
        ".version 8.0 .extern .shared .b8 dynamic[]; .shared .b8 odd[3]; .shared .b32 unused;"
        ".shared .b64 far; .func called() { x far; } .func other() { x unused; }"
        ".entry k() { .shared .b32 own; x own, odd, dynamic; call called; }";
    struct ptx_module *module = ptx_parse(text, strlen(text), NULL);
    struct kernel_layout layout;

    assert_true(layout_kernel(module, find_function(module, "k"), &layout, NULL));
    assert_int_equal(layout.functions.count, 2);
    assert_int_equal(offset_of(module, &layout, "odd"), 0);
    assert_int_equal(offset_of(module, &layout, "far"), 8);
    assert_int_equal(offset_of(module, &layout, "dynamic"), 32);
    assert_int_equal(layout.static_shared_bytes, 20);
    layout_free(&layout);
    ptx_free(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_only_the_shared_variables_that_a_kernel_reaches)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
