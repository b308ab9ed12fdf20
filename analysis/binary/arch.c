#include "analysis/binary/arch.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static const struct arch_limits limits[] = {
    /* sm, threads, blocks, shared, reserved, granule, barriers */
    {70, 2048, 32, 96 * KIB, 0, 256, 0},      {72, 2048, 32, 96 * KIB, 0, 256, 0},
    {75, 1024, 16, 64 * KIB, 0, 256, 0},      {80, 2048, 32, 164 * KIB, KIB, 128, 0},
    {86, 1536, 16, 100 * KIB, KIB, 128, 0},   {87, 1536, 16, 164 * KIB, KIB, 128, 0},
    {88, 1536, 16, 100 * KIB, KIB, 128, 0},   {89, 1536, 24, 100 * KIB, KIB, 128, 0},
    {90, 2048, 32, 228 * KIB, KIB, 128, 64},  {100, 2048, 32, 228 * KIB, KIB, 128, 64},
    {101, 1536, 24, 228 * KIB, KIB, 128, 24}, /* renamed sm_110 in CUDA 13 */
    {103, 2048, 32, 228 * KIB, KIB, 128, 64}, {110, 1536, 24, 228 * KIB, KIB, 128, 24},
    {120, 1536, 24, 100 * KIB, KIB, 128, 24}, {121, 1536, 24, 100 * KIB, KIB, 128, 24},
};

const struct arch_limits *arch_limits(unsigned number)
{
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].number == number)
            return &limits[i];
    return NULL;
}

bool arch_is_plausible(struct arch arch)
{
    return arch_limits(arch.number) || arch.number < limits[0].number ||
           arch.number > limits[COUNT_OF(limits) - 1].number;
}

static const char *after_prefix(const char *text)
{
    static const char *const prefixes[] = {"sm", "compute", "cc"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);

        if (strncasecmp(text, prefixes[i], length) == 0)
            return text + length + strspn(text + length, "_- ");
    }
    return text;
}

/* What CMake and PyTorch add to say which forms of code to build. */
static const char *after_code_form(const char *text)
{
    static const char *const forms[] = {"-real", "-virtual", "+ptx"};

    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strncasecmp(text, forms[i], strlen(forms[i])) == 0)
            return text + strlen(forms[i]);
    return text;
}

bool arch_parse(const char *text, struct arch *arch)
{
    static const char blanks[] = " \t\r\n";
    const char *at = after_prefix(text + strspn(text, blanks));
    size_t digits = strspn(at, "0123456789");
    bool is_dotted = at[digits] == '.' && isdigit((unsigned char)at[digits + 1]);
    size_t all_digits = is_dotted ? digits + 1 : digits;

    if (all_digits < 2 || all_digits > 3 || *at == '0')
        return false;
    *arch = (struct arch){0};
    for (; all_digits > 0; all_digits--, at++) {
        at += *at == '.';
        arch->number = arch->number * 10 + (*at - '0');
    }
    if (*at && strchr("aAfF", *at))
        arch->suffix = (char)tolower((unsigned char)*at++);
    at = after_code_form(at);
    return !at[strspn(at, blanks)];
}

struct arch_name arch_name(struct arch arch)
{
    struct arch_name name;

    snprintf(name.text, sizeof name.text, "sm_%u%.1s", arch.number, &arch.suffix);
    return name;
}

bool arch_runs_cubin(struct arch code, unsigned device)
{
    if (code.suffix == 'a')
        return code.number == device;
    return code.number / 10 == device / 10 && code.number <= device;
}

bool arch_runs_ptx(struct arch code, unsigned device)
{
    return code.suffix ? arch_runs_cubin(code, device) : code.number <= device;
}
