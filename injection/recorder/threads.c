#include "injection/recorder/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* The link to the executable goes with the main thread. */
static bool main_thread_has_ended(void)
{
    char first;

    return readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

/* The ended main thread counts too. 0 if unknown. */
static long count_threads(void)
{
    static const char label[] = "\nThreads:";
    struct text status = {0};

    file_read("/proc/self/status", MIB, &status, NULL);
    const char *line = strstr(text_string(&status), label);
    long count = line ? strtol(line + strlen(label), NULL, 10) : 0;

    text_free(&status);
    return count;
}

static const char *thread_name(const char *directory, struct arena *arena)
{
    const char *path = arena_printf(arena, "%s/comm", directory);
    struct text name = {0};

    if (path)
        file_read(path, KIB, &name, NULL);
    const char *copy = arena_strdup(arena, text_string(&name));

    text_free(&name);
    return copy ? copy : "";
}

/*
 * CUPTI's threads are there only because we are. The program's inherit its name, whatever that is.
 */
static long count_ours(void)
{
    struct arena arena = {0};
    string_list directories = {0};
    const char *program = thread_name("/proc/self", &arena);
    long count = 0;

    file_list("/proc/self/task", &arena, &directories, NULL);
    array_each (directory, &directories) {
        const char *name = thread_name(*directory, &arena);

        if (!string_equal(name, program) &&
            (string_starts(name, "warpstat-") || strcasestr(name, "cupti")))
            count++;
    }
    array_free(&directories);
    arena_free(&arena);
    return count;
}

/* A listing can miss threads that come and go during it, and the kernel's count cannot. */
bool threads_only_ours_remain(void)
{
    if (!main_thread_has_ended())
        return false;
    long before = count_threads(), ours = count_ours();

    return before == ours + 1 && count_threads() == before;
}

struct thread_state threads_own_state(void)
{
    struct thread_state state;

    snprintf(state.path, sizeof state.path, "/proc/self/task/%ld/stat", syscall(SYS_gettid));
    return state;
}

bool threads_is_asleep(const struct thread_state *state)
{
    char line[64] = ""; /* PID (NAME) STATE ... */
    int descriptor = open(state->path, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return false;
    bool asleep = read(descriptor, line, sizeof line - 1) > 0 && strstr(line, ") S ");

    close(descriptor);
    return asleep;
}

static bool is_crash(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT;
}

/*
 * A signal is blocked while its handler runs, unless the handler has SA_NODEFER. Crash reporters
 * such as Python's have that flag all the time, and raise the signal again instead of exiting.
 */
bool threads_may_be_in_handler(void)
{
    sigset_t blocked;

    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;

        if (sigaction(signal, NULL, &action) != 0)
            continue;
        if (sigismember(&blocked, signal) == 1 ||
            (action.sa_flags & SA_NODEFER && !is_crash(signal)))
            return true;
    }
    return false;
}
