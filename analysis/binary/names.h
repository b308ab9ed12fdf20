/* C++ names of kernels: whole for machines, short for people. */
#pragma once

#include <ctype.h>

#include "base/arena.h"

static inline bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (c & 0x80);
}

/* The name itself where it is not mangled. NULL only when memory runs out. Thread-safe. */
char *name_demangle(struct arena *arena, const char *mangled);

/* Of a demangled name: without its return type and parameters, "ns::scale<float, 4>". */
char *name_without_signature(struct arena *arena, const char *name);
/* Without template arguments either: "ns::scale". */
char *name_without_arguments(struct arena *arena, const char *name);

/* Without namespaces, casts and the space in "> >", as a narrow table shows it. */
char *name_without_scopes(struct arena *arena, const char *name);

/* The length of a cast such as "(cutlass::Mode)" in front of a number, or 0. */
size_t name_cast_length(const char *at);

/* Compilers number lambdas, and PyTorch its generated kernels, in order of appearance. */
bool name_is_numbered(const char *name);
char *name_without_numbers(struct arena *arena, const char *name);

/*
 * Shortens demangled names to at most `width` bytes (16 or more), keeping what tells them apart.
 * Equal names stay equal and different names stay different. NULL when memory runs out.
 */
const char **names_shorten(struct arena *arena, const char *const *names, size_t count,
                           size_t width);
