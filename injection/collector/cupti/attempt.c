#include "injection/collector/cupti/attempt.h"

#include "base/text.h"
#include "injection/gpu/driver.h"

bool attempt_refuse(struct attempt *attempt, const char *call, int code, const char *detail)
{
    if (code != 0 && !attempt->call)
        *attempt = (struct attempt){call, code, detail, attempt->announce};
    return code == 0;
}

bool attempt_check(struct attempt *attempt, const char *call, int code)
{
    return attempt_refuse(attempt, call, code, NULL);
}

const char *attempt_describe(const struct attempt *attempt)
{
    const char *name = attempt->detail;

    if (!name && !string_starts(attempt->call, "cupti"))
        return driver_result_name((CUresult)attempt->code);
    if (!name)
        cupti.cuptiGetResultString((CUptiResult)attempt->code, &name);
    return name ? name : "an unknown CUPTI error";
}
