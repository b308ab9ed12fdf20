/* What passes between the runtime API and the library that it is linked into. */
#pragma once

/*
 * That library defines this. The program made this call, which is about to fail with
 * cudaErrorNotSupported.
 */
void runtime_call_refused(const char *name);

/* Visits the device code that the program has registered, as cuLibraryLoadData would take it. */
void runtime_each_image(void (*visit)(void *data, const void *image), void *data);
