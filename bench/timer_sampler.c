/*
 * The sampler that profduel does not have, for bench/record-overhead to compare: preloaded into a
 * program, it takes a stack at each SIGPROF. SIGUSR2 switches it on and off.
 *
 * $TIMER_OUTPUT gets a line a sample: "kernel" on the way out of a system call, or else the
 * addresses of the stack that lie in the program itself, as addr2line takes them.
 */
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define SYSCALL_INSTRUCTION "\x0f\x05"

enum { DEEPEST_STACK = 128, ADDRESS_WIDTH = 17, MICROSECONDS_PER_SECOND = 1000000 };

/* A signal handler has nowhere else to look. */
static int output_fd;
static long period_us;
static uintptr_t load_address;
static uintptr_t program_size;

static bool is_leaving_kernel(const ucontext_t *context)
{
    const char *next = (const char *)context->uc_mcontext.gregs[REG_RIP];
    size_t size = strlen(SYSCALL_INSTRUCTION);

    return memcmp(next - size, SYSCALL_INSTRUCTION, size) == 0;
}

static void take_sample(int number, siginfo_t *info, void *context)
{
    void *stack[DEEPEST_STACK];
    char line[DEEPEST_STACK * ADDRESS_WIDTH + 1];
    uintptr_t leaf = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    int depth = backtrace(stack, DEEPEST_STACK);
    int length = 0;

    (void)number;
    (void)info;
    for (int i = 0; i < depth; i++) {
        uintptr_t address = (uintptr_t)stack[i];

        /* A return address may already belong to the next line. */
        if (address - load_address < program_size)
            length += sprintf(line + length, "%lx ", address - load_address - (address != leaf));
    }
    if (is_leaving_kernel(context))
        length = sprintf(line, "kernel");
    line[length++] = '\n';
    if (write(output_fd, line, (size_t)length) < 0)
        abort();
}

static void toggle(int number)
{
    struct itimerval timer;

    (void)number;
    getitimer(ITIMER_PROF, &timer);
    timer.it_interval.tv_usec = timer.it_interval.tv_usec ? 0 : period_us;
    timer.it_value = timer.it_interval;
    setitimer(ITIMER_PROF, &timer, NULL);
}

/* The program comes first. */
static int locate_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    load_address = program->dlpi_addr;
    for (const ElfW(Phdr) *part = program->dlpi_phdr;
         part < program->dlpi_phdr + program->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD)
            program_size = part->p_vaddr + part->p_memsz;
    return 1;
}

__attribute__((constructor)) static void install(void)
{
    const char *path = getenv("TIMER_OUTPUT");
    const char *rate = getenv("TIMER_RATE");
    void *first;

    if (!path || !rate)
        abort();
    output_fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    period_us = MICROSECONDS_PER_SECOND / strtol(rate, NULL, 10);
    dl_iterate_phdr(locate_program, NULL);
    /* The first call loads the unwinder, which a handler must not do. */
    backtrace(&first, 1);
    sigaction(SIGPROF,
              &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = toggle, .sa_flags = SA_RESTART}, NULL);
}
