#include "schemas/store/secret_names.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { PART_BYTES = 32 };

/* A name that has one of these anywhere holds a secret. So does APIKEY or PGPASSWORD. */
static const char *const certain_endings[] = {
    "password",  "passwords", "passwd",     "passphrase",  "secret",        "secrets",
    "apikey",    "apikeys",   "accesskey",  "secretkey",   "privatekey",    "authkey",
    "authtoken", "apitoken",  "credential", "credentials", "authorization", "sshpass",
};

/* These mean a secret at the end of a name, unless they follow one of `ordinary_qualifiers`. */
static const char *const likely_parts[] = {
    "token", "key", "pass", "pwd",    "pw",      "auth", "bearer",
    "creds", "jwt", "pat",  "cookie", "cookies", "sig",  "signature",
};

static const char *const ordinary_qualifiers[] = {
    "eos",    "bos",    "pad",     "unk",         "mask",    "sep",    "cls",      "eot",
    "eod",    "stop",   "start",   "end",         "special", "image",  "max",      "min",
    "num",    "per",    "first",   "last",        "next",    "sort",   "cache",    "input",
    "output", "text",   "label",   "json",        "prompt",  "metric", "primary",  "partition",
    "group",  "public", "forward", "backward",    "single",  "two",    "multi",    "no",
    "use",    "with",   "without", "placeholder", "target",  "column", "function", "kernel",
};

/* A name that ends in one of these says where a secret is, or something about it. */
static const char *const descriptive_parts[] = {
    "file", "path", "dir", "name", "length", "len", "size", "type", "env", "stdin", "prompt",
};

#define IS_AMONG(part, table) (string_index(table, COUNT_OF(table), part) >= 0)

struct part {
    char letters[PART_BYTES]; /* in lower case; of a longer part, the last ones */
};

/* Parts are divided by anything but letters, and by a capital after a small letter. */
static bool next_part(const char **at, const char *end, struct part *part)
{
    const char *start = *at, *stop;

    while (start < end && !isalpha((unsigned char)*start))
        start++;
    if (start == end)
        return false;
    for (stop = start + 1; stop < end && isalpha((unsigned char)*stop); stop++)
        if (isupper((unsigned char)*stop) && islower((unsigned char)stop[-1]))
            break;
    size_t length = MIN((size_t)(stop - start), PART_BYTES - 1);

    *part = (struct part){0};
    for (size_t i = 0; i < length; i++)
        part->letters[i] = (char)tolower((unsigned char)(stop - length)[i]);
    *at = stop;
    return true;
}

static bool is_certain(const char *previous, const char *part)
{
    for (size_t i = 0; i < COUNT_OF(certain_endings); i++)
        if (string_ends(part, certain_endings[i]))
            return true;
    if (string_equal(previous, "pass"))
        return string_equal(part, "word") || string_equal(part, "phrase");
    return (string_equal(previous, "api") || string_equal(previous, "access")) &&
           (string_starts(part, "key") || string_starts(part, "token"));
}

bool secret_name_matches(const char *name, size_t length)
{
    struct part previous = {0}, last = {0}, part;
    bool certain = false;

    if (length == strlen("PWD") && string_starts(name, "PWD"))
        return false; /* the shell's working directory */
    for (const char *at = name; next_part(&at, name + length, &part);) {
        previous = last;
        last = part;
        certain |= is_certain(previous.letters, last.letters);
    }
    if (IS_AMONG(last.letters, descriptive_parts))
        return false;
    bool likely = IS_AMONG(last.letters, likely_parts) || string_ends(last.letters, "token");

    return certain || (likely && !IS_AMONG(previous.letters, ordinary_qualifiers));
}
