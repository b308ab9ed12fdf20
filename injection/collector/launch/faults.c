#include "injection/collector/launch/faults.h"

#include <stdatomic.h>

#include "injection/gpu/driver.h"
#include "injection/recorder/recorder.h"

static bool is_fault(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return true;
    default:
        return false;
    }
}

void faults_note(CUresult result)
{
    static atomic_bool noted;
    struct error detail;

    if (!is_fault(result) || atomic_exchange(&noted, true))
        return;
    error_format(&detail, "The driver returned %s; compute-sanitizer finds the kernel.",
                 driver_result_name(result));
    recorder_add_note(&(struct note_record){.cause = CAUSE_KERNEL_FAULT, .detail = detail.message});
}
