#include "record/memory/alloc_table.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "record/memory/alloc_file.h"

enum { STACK_SLOTS = 2 * ALLOC_FILE_MOST_STACKS, LIVE_SLOTS = 1 << 20, MOST_LIVE = LIVE_SLOTS / 2 };
#define GOLDEN_RATIO 0x9E3779B97F4A7C15ULL

struct live_sample {
    const void *memory; /* NULL: a free slot */
    double objects;
    size_t size;
    uint32_t stack;
};

/* Mapped, so that only the pages in use cost memory. */
struct indexes {
    uint32_t stacks[STACK_SLOTS]; /* one more than the stack's number */
    struct live_sample live[LIVE_SLOTS];
    size_t live_count;
};

/* This library's code lies between its ELF header, which the linker marks, and its data. */
extern const char own_header[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));

_Atomic uint16_t alloc_table_watched[WATCH_SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct alloc_file *alloc_file;
static struct indexes *indexes;
static char folder[PATH_MAX];
static unsigned image;

static int create_own_file(const char *suffix, int flags)
{
    char path[PATH_MAX + 64];

    snprintf(path, sizeof(path), "%s/%d-%u%s", folder, getpid(), image, suffix);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0644);
}

/* For naming the addresses of a process that has ended. */
static void save_maps(void)
{
    int from = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : create_own_file(ALLOC_FILE_MAPS_SUFFIX, O_TRUNC);
    char bytes[1024];

    for (ssize_t got = 0; to >= 0 && (got = read(from, bytes, sizeof(bytes))) > 0;)
        if (write(to, bytes, (size_t)got) != got)
            break;
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
}

static void start_alloc_file(bool is_bypassed, int64_t period_bytes)
{
    int fd = -1;

    /* An exec keeps the pid, and the last image's file of allocations. */
    for (image = 0; (fd = create_own_file(ALLOC_FILE_SUFFIX, O_EXCL)) < 0 && errno == EEXIST;
         image++)
        continue;
    if (fd < 0)
        return;

    void *shared = ftruncate(fd, sizeof(*alloc_file)) < 0
                       ? MAP_FAILED
                       : mmap(NULL, sizeof(*alloc_file), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *own = mmap(NULL, sizeof(*indexes), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    close(fd);
    if (shared == MAP_FAILED || own == MAP_FAILED)
        return;
    indexes = own;
    alloc_file = shared;
    alloc_file->header.is_bypassed = is_bypassed;
    alloc_file->header.period_bytes = period_bytes;
    save_maps();
}

/* What a child inherits stays in its parent's file. It opens its own before it can drop rights. */
static void restart_in_child(void)
{
    int number = errno;

    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (alloc_file) {
        bool is_bypassed = alloc_file->header.is_bypassed;
        int64_t period_bytes = alloc_file->header.period_bytes;

        munmap(alloc_file, sizeof(*alloc_file));
        munmap(indexes, sizeof(*indexes));
        alloc_file = NULL;
        start_alloc_file(is_bypassed, period_bytes);
    }
    errno = number;
}

void alloc_table_open(bool is_bypassed, int64_t period_bytes)
{
    const char *named = getenv(ALLOC_FILE_FOLDER_VARIABLE);

    if (!named)
        return;
    snprintf(folder, sizeof(folder), "%s", named);
    start_alloc_file(is_bypassed, period_bytes);
    pthread_atfork(NULL, NULL, restart_in_child);
}

void alloc_table_close(void)
{
    if (alloc_file)
        save_maps();
}

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *context, void *argument)
{
    struct alloc_file_stack *stack = argument;
    uintptr_t address = _Unwind_GetIP(context);

    if (address && (address < (uintptr_t)own_header || address >= (uintptr_t)alloc_table_watched))
        stack->addresses[stack->depth++] = address;
    return stack->depth < ALLOC_FILE_DEEPEST_STACK ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* ALLOC_FILE_MOST_STACKS if it is new and the file of allocations is full. */
static uint32_t find_stack(const struct alloc_file_stack *stack)
{
    size_t size = stack->depth * sizeof(stack->addresses[0]);
    uint64_t hash = 0;

    for (uint32_t i = 0; i < stack->depth; i++)
        hash = (hash ^ hash >> 32 ^ stack->addresses[i]) * GOLDEN_RATIO;
    for (size_t at = (hash >> 32) % STACK_SLOTS;; at = (at + 1) % STACK_SLOTS) {
        uint32_t count = alloc_file->header.stack_count;

        if (indexes->stacks[at]) {
            const struct alloc_file_stack *known = &alloc_file->stacks[indexes->stacks[at] - 1];

            if (known->depth == stack->depth &&
                memcmp(known->addresses, stack->addresses, size) == 0)
                return indexes->stacks[at] - 1;
            continue;
        }
        if (count < ALLOC_FILE_MOST_STACKS) {
            alloc_file->stacks[count].depth = stack->depth;
            memcpy(alloc_file->stacks[count].addresses, stack->addresses, size);
            indexes->stacks[at] = count + 1;
            alloc_file->header.stack_count = count + 1;
        }
        return count;
    }
}

static size_t home_of(const void *memory)
{
    return ((uintptr_t)memory * GOLDEN_RATIO >> 32) % LIVE_SLOTS;
}

static size_t find_live(const void *memory)
{
    size_t at = home_of(memory);

    while (indexes->live[at].memory && indexes->live[at].memory != memory)
        at = (at + 1) % LIVE_SLOTS;
    return at;
}

static void add_counts(struct alloc_file_counts *counts, const struct live_sample *sample)
{
    counts->bytes += sample->objects * (double)sample->size;
    counts->objects += sample->objects;
    counts->samples++;
}

static void remove_live(size_t hole)
{
    struct live_sample *live = indexes->live;

    if (!live[hole].memory)
        return;
    add_counts(&alloc_file->stacks[live[hole].stack].freed, &live[hole]);
    --*alloc_table_slot(live[hole].memory);
    indexes->live_count--;
    /* Closes the gap, so that later searches need no tombstone. */
    for (size_t at = (hole + 1) % LIVE_SLOTS; live[at].memory; at = (at + 1) % LIVE_SLOTS) {
        if ((at - home_of(live[at].memory)) % LIVE_SLOTS >= (at - hole) % LIVE_SLOTS) {
            live[hole] = live[at];
            hole = at;
        }
    }
    live[hole].memory = NULL;
}

void alloc_table_track(const void *memory, size_t size, double probability)
{
    struct live_sample sample = {.memory = memory, .objects = 1 / probability, .size = size};
    struct alloc_file_stack stack;

    if (!alloc_file)
        return;
    stack.depth = 0;
    _Unwind_Backtrace(add_caller, &stack);
    pthread_mutex_lock(&lock);
    /* Still listed if it was freed by a way that the shim does not see. */
    remove_live(find_live(memory));
    sample.stack = find_stack(&stack);
    if (sample.stack == ALLOC_FILE_MOST_STACKS || indexes->live_count == MOST_LIVE) {
        alloc_file->header.lost_samples++;
    } else {
        add_counts(&alloc_file->stacks[sample.stack].allocated, &sample);
        indexes->live[find_live(memory)] = sample;
        indexes->live_count++;
        ++*alloc_table_slot(memory);
    }
    pthread_mutex_unlock(&lock);
}

void alloc_table_untrack(const void *memory)
{
    if (!alloc_file || !memory)
        return;
    pthread_mutex_lock(&lock);
    remove_live(find_live(memory));
    pthread_mutex_unlock(&lock);
}
