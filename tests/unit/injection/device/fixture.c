#include "tests/unit/injection/device/fixture.h"

#include "injection/device/driver/observer.h"

const char fixture_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                           ".global .attribute(.managed) .u32 everywhere = 3;\n"
                           ".entry append(.param .u64 value, .param .u32 digit) {\n"
                           "  .reg .u32 %r<2>; .reg .u64 %d;\n"
                           "  ld.param.u64 %d, [value]; ld.param.u32 %r0, [digit];\n"
                           "  ld.global.u32 %r1, [%d]; mad.lo.u32 %r1, %r1, 10, %r0;\n"
                           "  st.global.u32 [%d], %r1; ret;\n"
                           "}\n";

struct fixture fixture;
static struct text events, reported;

static void configure(struct driver_settings *settings)
{
    settings->device_count = 2;
    settings->arch = 86;
}

static void context_created(const struct driver_place *place)
{
    text_printf(&events, "context%u ", place->device);
}

static void context_ending(const struct driver_place *place)
{
    text_printf(&events, "ending%u ", place->device);
}

static void module_loaded(const struct driver_place *place, UNREAD unsigned id,
                          UNREAD const struct simulated_module *module)
{
    text_printf(&events, "module%u ", place->device);
}

static void kernel_ended(const struct driver_launch *launch, UNREAD const struct sim_result *result,
                         enum cause failure)
{
    text_printf(&events, "%s%s ",
                failure                  ? "failed-"
                : launch->place.graph_id ? "graph-"
                                         : "",
                launch->kernel->name);
}

static void trouble(enum cause cause, UNREAD const char *detail)
{
    text_printf(&events, "%s ", cause_table[cause].id);
}

static const struct driver_observer observer = {
    .context_created = context_created,
    .context_ending = context_ending,
    .module_loaded = module_loaded,
};

const struct driver_owner driver_owner = {
    .configure = configure,
    .kernel_ended = kernel_ended,
    .trouble = trouble,
    .observer = &observer,
};

const char *fixture_events(void)
{
    text_free(&reported);
    reported = events;
    events = (struct text){0};
    return text_string(&reported);
}

int fixture_open(UNREAD void **state)
{
    assert_ok(cuInit(0));
    assert_ok(cuCtxCreate_v2(&fixture.context, 0, 0));
    assert_ok(cuModuleLoadData(&fixture.module, fixture_ptx));
    assert_ok(cuModuleGetFunction(&fixture.append, fixture.module, "append"));
    assert_ok(cuMemAlloc(&fixture.value, sizeof(int)));
    assert_ok(cuMemsetD32(fixture.value, 1, 1));
    fixture_events();
    return 0;
}

int fixture_close(UNREAD void **state)
{
    return cuCtxDestroy(fixture.context);
}

CUresult fixture_append(int digit, CUstream stream)
{
    void *parameters[] = {&fixture.value, &digit};

    return cuLaunchKernel(fixture.append, 1, 1, 1, 1, 1, 1, 0, stream, parameters, NULL);
}

int fixture_value(void)
{
    int value;

    assert_ok(cuMemcpyDtoH(&value, fixture.value, sizeof value));
    return value;
}

CUstream fixture_stream(unsigned flags)
{
    CUstream stream;

    assert_ok(cuStreamCreate(&stream, flags));
    return stream;
}
