/* Opens the driver by the name that its argument gives, and prints the device's name. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *cuda = dlopen(argv[argc - 1], RTLD_NOW);
    char name[99] = "";

    if (!cuda)
        return puts(dlerror()), 1;
    ((int (*)(int))dlsym(cuda, "cuInit"))(0);
    ((int (*)(char *, int, int))dlsym(cuda, "cuDeviceGetName"))(name, sizeof name, 0);
    return puts(name) < 0;
}
