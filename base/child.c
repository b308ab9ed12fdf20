/*
 * exec makes any child raise SIGCHLD, so the helper is started by a go-between that never execs.
 * The go-between shares our memory while the calling thread is suspended, as after vfork.
 */
#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

#define OUTPUT_LIMIT MIB
#define STACK_BYTES (256 * KIB)
#define POLL_MS 5

/* glibc's other name for clone. Sanitizers wrap the usual one and take it for a fork. */
int __clone(int (*body)(void *), void *stack, int flags, void *argument, ...);

struct spawn_request {
    const char *const *argv, *const *environment;
    int64_t deadline_ns;
    int spawn_error, status;
    bool timed_out;
    size_t output_length;
    char output[OUTPUT_LIMIT];
    _Alignas(16) char stack[STACK_BYTES];
};

static int spawn(const struct spawn_request *request, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int result = posix_spawnp(pid, request->argv[0], &actions, &attributes, (char **)request->argv,
                              (char **)request->environment);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return result;
}

/* Takes what is ready. False at the end of the output. */
static bool take_output(struct spawn_request *request, int input)
{
    char chunk[4096];
    ssize_t size;

    while ((size = read(input, chunk, sizeof chunk)) > 0) {
        size_t kept = MIN((size_t)size, OUTPUT_LIMIT - request->output_length);

        memcpy(request->output + request->output_length, chunk, kept);
        request->output_length += kept;
        if (!kept)
            break;
    }
    return size != 0;
}

static void supervise(struct spawn_request *request, pid_t pid, int input)
{
    struct pollfd output = {input, POLLIN};

    fcntl(input, F_SETFL, O_NONBLOCK);
    while (waitpid(pid, &request->status, WNOHANG) == 0) {
        if (clock_monotonic_ns() > request->deadline_ns) {
            /* Not waited for: one that is stuck in the driver may never die. */
            kill(pid, SIGKILL);
            request->timed_out = true;
            break;
        }
        if (poll(&output, 1, output.fd < 0 ? 1 : POLL_MS) > 0 && !take_output(request, input))
            output.fd = -1;
    }
    take_output(request, input);
}

static int go_between(void *argument)
{
    struct spawn_request *request = argument;
    int ends[2];
    pid_t pid;

    signal(SIGCHLD, SIG_DFL);
    if (pipe2(ends, O_CLOEXEC) != 0) {
        request->spawn_error = errno;
        return 0;
    }
    request->spawn_error = spawn(request, ends[1], &pid);
    close(ends[1]);
    if (!request->spawn_error)
        supervise(request, pid, ends[0]);
    return 0;
}

static void run_go_between(struct spawn_request *request)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = __clone(go_between, request->stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, request);

    if (pid < 0)
        request->spawn_error = errno;
    else
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool is_changed(const char *variable, const char *const changes[])
{
    for (; changes && *changes; changes++) {
        size_t length = strcspn(*changes, "=");

        if (strncmp(variable, *changes, length) == 0 && variable[length] == '=')
            return true;
    }
    return false;
}

bool child_run(const char *const argv[], const char *const changes[], int64_t limit_ns,
               struct child_result *result, struct error *err)
{
    struct spawn_request *request = calloc(1, sizeof *request);
    ARRAY(const char *) environment = {0};
    bool ok = request;

    *result = (struct child_result){.exit_code = -1};
    for (char **variable = environ; variable && *variable; variable++)
        ok = ok && (is_changed(*variable, changes) || array_push(&environment, *variable));
    for (const char *const *change = changes; change && *change; change++)
        ok = ok && (!strchr(*change, '=') || array_push(&environment, *change));
    ok = (ok && array_push(&environment, NULL)) || error_no_memory(err);
    if (ok) {
        request->argv = argv;
        request->environment = environment.items;
        request->deadline_ns = clock_monotonic_ns() + limit_ns;
        request->status = SIGKILL; /* as waitpid would put it, unless it says otherwise */
        run_go_between(request);
        ok = !request->spawn_error ||
             error_set(err, "cannot run %s: %s", argv[0], strerror(request->spawn_error));
    }
    if (ok) {
        text_append(&result->output, request->output, request->output_length);
        result->timed_out = request->timed_out;
        result->exit_code = WIFEXITED(request->status) ? WEXITSTATUS(request->status) : -1;
        result->signal = WIFSIGNALED(request->status) ? WTERMSIG(request->status) : 0;
    }
    array_free(&environment);
    free(request);
    return ok;
}
