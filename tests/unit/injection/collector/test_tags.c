#include "injection/collector/launch/tags.h"

#include "tests/unit/unit.h"

static struct tag_ring ring;

static void start_empty(void)
{
    ring.added = ring.cursor = 0;
}

static void add(uint32_t id)
{
    tags_add(&ring, (struct tag){.correlation_id = id, .range_id = ~id});
}

static void assert_finds(uint32_t id)
{
    const struct tag *tag = tags_find(&ring, id);

    assert_non_null(tag);
    assert_int_equal(tag->correlation_id, id);
    assert_int_equal(tag->range_id, (uint32_t)~id);
}

TEST(finds_tags_in_any_order)
{
    start_empty();
    assert_null(tags_find(&ring, 5));
    add(10), add(20), add(30);
    assert_null(tags_find(&ring, 9));
    assert_finds(30);
    assert_finds(10);
    assert_finds(20);
    assert_finds(20);
    assert_null(tags_find(&ring, 29));
    assert_null(tags_find(&ring, 1000));
}

TEST(sorts_tags_of_racing_threads)
{
    enum { COUNT = 4096, RACE = 16 };
    uint32_t ids[COUNT];
    uint64_t seed = 1;

    start_empty();
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t other = i - unit_random(&seed) % (i % RACE + 1);

        ids[i] = 3 * (i + 1);
        ids[i] = ids[other];
        ids[other] = 3 * (i + 1);
    }
    for (size_t i = 0; i < COUNT; i++)
        add(ids[i]);
    for (size_t i = 0; i < COUNT; i++) {
        assert_finds(ids[i]);
        assert_null(tags_find(&ring, ids[i] + 2));
    }
}

TEST(follows_ids_that_wrap_around)
{
    start_empty();
    add(UINT32_MAX - 4), add(2), add(UINT32_MAX), add(7);
    assert_finds(7);
    assert_finds(UINT32_MAX);
    assert_finds(UINT32_MAX - 4);
    assert_finds(2);
}

TEST(keeps_exactly_the_newest)
{
    start_empty();
    for (uint32_t id = 1; id <= TAG_RING_SIZE + 100; id++)
        add(id);
    assert_null(tags_find(&ring, 1));
    assert_null(tags_find(&ring, 100));
    for (uint32_t id = 101; id <= TAG_RING_SIZE + 100; id++)
        assert_finds(id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_tags_in_any_order),
        cmocka_unit_test(sorts_tags_of_racing_threads),
        cmocka_unit_test(follows_ids_that_wrap_around),
        cmocka_unit_test(keeps_exactly_the_newest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
