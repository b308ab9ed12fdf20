/* A Driver API program that does what its arguments say, in order: see `steps` below. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry tick() { ret; }\n";

static void *driver, *context, *kernel;
static char **next_word;

/* Every call used here takes integers and pointers alone. */
#define CALL(name, ...) check(#name, ((int (*)())dlsym(driver, #name))(__VA_ARGS__))

static void check(const char *what, int result)
{
    if (result) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        _exit(90);
    }
}

static long take_number(void)
{
    return strtol(*next_word++, NULL, 10);
}

static void use_cuda(void)
{
    void *module;

    if (driver)
        return;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    check("dlopen", !driver);
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ptx);
    CALL(cuModuleGetFunction, &kernel, module, "tick");
}

static void *launch_and_wait(void *count)
{
    int (*launch_kernel)() = (int (*)())dlsym(driver, "cuLaunchKernel");

    CALL(cuCtxSetCurrent, context);
    for (long i = 0; i < *(long *)count; i++)
        check("cuLaunchKernel", launch_kernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    check("cuCtxSynchronize", ((int (*)(void))dlsym(driver, "cuCtxSynchronize"))());
    return NULL;
}

static void launch(void)
{
    use_cuda();
    launch_and_wait(&(long){take_number()});
}

static void launch_from_threads(void)
{
    pthread_t threads[16];
    long count = take_number();

    use_cuda();
    for (int i = 0; i < 16; i++)
        pthread_create(&threads[i], NULL, launch_and_wait, &count);
    for (int i = 0; i < 16; i++)
        pthread_join(threads[i], NULL);
}

/* Launches for ever, noting "COUNT TIME" whenever that many have finished. */
static void keep_launching(void)
{
    int ledger = open(*next_word++, O_WRONLY | O_CREAT | O_APPEND, 0666);
    long burst = 50;

    use_cuda();
    for (long count = burst;; count += burst) {
        struct timespec now;

        launch_and_wait(&burst);
        clock_gettime(CLOCK_REALTIME, &now);
        dprintf(ledger, "%ld %ld.%09ld\n", count, (long)now.tv_sec, now.tv_nsec);
        usleep(5000);
    }
}

/* The child does the steps up to "join", and the parent those after it. */
static void fork_child(void)
{
    int status;
    pid_t pid = fork();

    if (pid == 0)
        return;
    waitpid(pid, &status, 0);
    check("the child", status);
    while (strcmp(*next_word++, "join") != 0)
        continue;
}

static void exit_normally(void)
{
    exit(0);
}

static void exit_at_once(void)
{
    _exit(0);
}

static void exit_quickly(void)
{
    quick_exit(0);
}

static void exec_rest(void)
{
    execv("/proc/self/exe", next_word - 1);
    check("execv", errno);
}

static void exec_list(void)
{
    execlp("sh", "sh", "-c", *next_word, (char *)NULL);
    check("execlp", errno);
}

static void fail_to_exec(void)
{
    execl("/no/such/program", "program", (char *)NULL);
    check("errno after a failed exec", errno != ENOENT);
}

static void become_daemon(void)
{
    check("daemon", daemon(1, 0));
}

/* Closes every descriptor, and gives their numbers to a file that nobody should write. */
static void reuse_descriptors(void)
{
    int file = open(*next_word++, O_RDWR | O_CREAT, 0666);

    for (int descriptor = 3; descriptor < 100; descriptor++)
        dup2(file, descriptor);
}

static void touch(void)
{
    close(open(*next_word++, O_WRONLY | O_CREAT, 0666));
}

static void await(void)
{
    while (access(*next_word, F_OK) != 0)
        usleep(2000);
    next_word++;
}

static void raise_signal(void)
{
    raise((int)take_number());
}

static void take_steps(void);

static void *take_steps_alone(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    take_steps();
    puts("done"); /* buffered until exit */
    return NULL;
}

/* Another thread takes the remaining steps, and the process ends when it returns. */
static void leave_main_thread(void)
{
    static pthread_t main_thread, other;

    main_thread = pthread_self();
    pthread_create(&other, NULL, take_steps_alone, &main_thread);
    pthread_exit(NULL);
}

static void exit_from_handler(int signal)
{
    _exit(signal);
}

/* Launches new shapes until SIGALRM, whose handler calls _exit, interrupts that. */
static void launch_until_alarm(void)
{
    use_cuda();
    int (*launch_kernel)() = (int (*)())dlsym(driver, "cuLaunchKernel");

    signal(SIGALRM, exit_from_handler);
    ualarm((useconds_t)take_number(), 0);
    for (int i = 0;; i++)
        launch_kernel(kernel, 1 + i % 500, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"init", use_cuda},
    {"launch", launch},
    {"threads", launch_from_threads},
    {"forever", keep_launching},
    {"fork", fork_child},
    {"join", exit_normally},
    {"_exit", exit_at_once},
    {"quick_exit", exit_quickly},
    {"exec", exec_rest},
    {"execlp", exec_list},
    {"bad-exec", fail_to_exec},
    {"daemon", become_daemon},
    {"reuse", reuse_descriptors},
    {"touch", touch},
    {"await", await},
    {"raise", raise_signal},
    {"pthread_exit", leave_main_thread},
    {"alarm", launch_until_alarm},
};

static void take_steps(void)
{
    while (*next_word) {
        size_t step = 0;

        while (strcmp(steps[step].name, *next_word) != 0)
            check(*next_word, ++step == sizeof steps / sizeof steps[0]);
        next_word++;
        steps[step].take();
    }
}

int main(int argc, char **argv)
{
    next_word = argv + (argc ? 1 : 0);
    take_steps();
    return 0;
}
