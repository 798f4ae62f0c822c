/*
 * Preloaded into a service: stands in for malloc, its relatives and C++'s new, passes each call on
 * to the allocator that the service would have used, and samples. Each thread counts bytes down
 * from an exponentially distributed distance, so every allocation has a known probability of being
 * seen.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "record/memory/alloc_file.h"
#include "record/memory/alloc_table.h"
#include "util/random.h"

#define EXPORTED __attribute__((visibility("default")))
#define RARELY __attribute__((noinline, cold))

/* Past this size bytes count for less, so that big short-lived buffers do not cost a stack each. */
enum { SMALL_SIZE = 1024, LARGE_DISCOUNT = 16 };

static _Thread_local struct {
    int64_t countdown;
    struct random random;
    bool is_busy;
} thread __attribute__((tls_model("initial-exec")));

static int64_t period_bytes = ALLOC_FILE_USUAL_PERIOD_BYTES;

static int64_t charge_for(size_t size)
{
    return (int64_t)(size <= SMALL_SIZE ? size : SMALL_SIZE + (size - SMALL_SIZE) / LARGE_DISCOUNT);
}

static int64_t draw_distance(void)
{
    return (int64_t)(-log(random_fraction(&thread.random)) * (double)period_bytes);
}

RARELY static void *take_sample(void *memory, size_t size)
{
    int number = errno;

    if (thread.random.state == 0) {
        struct timespec now;

        clock_gettime(CLOCK_MONOTONIC, &now);
        thread.random.state = (uintptr_t)&thread ^ (uint64_t)now.tv_nsec << 32;
        thread.countdown += draw_distance();
    }
    if (thread.countdown >= 0)
        return memory;
    thread.countdown = draw_distance();
    if (memory && !thread.is_busy) {
        thread.is_busy = true;
        alloc_table_track(memory, size, -expm1(-(double)charge_for(size) / (double)period_bytes));
        thread.is_busy = false;
    }
    errno = number;
    return memory;
}

static inline bool is_due(size_t size)
{
    return (thread.countdown -= charge_for(size)) < 0;
}

static inline void *counted(void *memory, size_t size)
{
    return is_due(size) ? take_sample(memory, size) : memory;
}

static inline void forget(const void *memory)
{
    if (atomic_load_explicit(alloc_table_slot(memory), memory_order_relaxed) && !thread.is_busy)
        alloc_table_untrack(memory);
}

/* Before glibc 2.34, dlsym itself calls calloc, and copes with a refusal. */
RARELY static void *find_next(const char *name)
{
    static _Thread_local bool is_looking __attribute__((tls_model("initial-exec")));

    if (is_looking)
        return NULL;
    is_looking = true;

    void *found = dlsym(RTLD_NEXT, name);

    is_looking = false;
    return found;
}

/* Declares `next`: the function of that symbol which this one hides, or NULL. */
#define FIND_NEXT(function, symbol)                                                                \
    static __typeof__(&(function)) next;                                                           \
    if (__builtin_expect(!next, 0))                                                                \
    next = find_next(symbol)

EXPORTED void *malloc(size_t size)
{
    FIND_NEXT(malloc, "malloc");
    if (!next)
        return NULL;
    /* Decided first, so that the usual way is a tail call. */
    return is_due(size) ? take_sample(next(size), size) : next(size);
}

EXPORTED void free(void *memory)
{
    FIND_NEXT(free, "free");
    forget(memory);
    if (next)
        next(memory);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    FIND_NEXT(calloc, "calloc");
    return next ? counted(next(count, size), count * size) : NULL;
}

/* Counts as a free and a new allocation. glibc's reallocarray comes here too. */
EXPORTED void *realloc(void *memory, size_t size)
{
    FIND_NEXT(realloc, "realloc");
    forget(memory);
    return next ? counted(next(memory, size), size) : NULL;
}

EXPORTED int posix_memalign(void **memory, size_t alignment, size_t size)
{
    FIND_NEXT(posix_memalign, "posix_memalign");

    int problem = next ? next(memory, alignment, size) : ENOMEM;

    if (!problem)
        counted(*memory, size);
    return problem;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    FIND_NEXT(aligned_alloc, "aligned_alloc");
    return next ? counted(next(alignment, size), size) : NULL;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    FIND_NEXT(memalign, "memalign");
    return next ? counted(next(alignment, size), size) : NULL;
}

EXPORTED void *valloc(size_t size)
{
    FIND_NEXT(valloc, "valloc");
    return next ? counted(next(size), size) : NULL;
}

/*
 * libstdc++'s new calls malloc, which moves the countdown; jemalloc's and tcmalloc's do not. There
 * is no next one where a C program has loaded a C++ library privately.
 */
static inline void *counted_new(void *(*next)(size_t), size_t size)
{
    int64_t before = thread.countdown;
    void *memory = next ? next(size) : malloc(size ? size : 1);

    return thread.countdown == before ? counted(memory, size) : memory;
}

#define OPERATOR_NEW(function, symbol)                                                             \
    EXPORTED void *function(size_t size) __asm__(symbol);                                          \
    void *function(size_t size)                                                                    \
    {                                                                                              \
        FIND_NEXT(function, symbol);                                                               \
        return counted_new(next, size);                                                            \
    }

/* The forms without a size ignore the second register. */
#define OPERATOR_DELETE(function, symbol)                                                          \
    EXPORTED void function(void *memory, size_t size) __asm__(symbol);                             \
    void function(void *memory, size_t size)                                                       \
    {                                                                                              \
        FIND_NEXT(function, symbol);                                                               \
        forget(memory);                                                                            \
        next ? next(memory, size) : free(memory);                                                  \
    }

OPERATOR_NEW(new_object, "_Znwm")
OPERATOR_NEW(new_array, "_Znam")
OPERATOR_DELETE(delete_object, "_ZdlPv")
OPERATOR_DELETE(delete_array, "_ZdaPv")
OPERATOR_DELETE(delete_sized_object, "_ZdlPvm")
OPERATOR_DELETE(delete_sized_array, "_ZdaPvm")

__attribute__((constructor)) static void start(void)
{
    const char *chosen = getenv(ALLOC_FILE_PERIOD_VARIABLE);
    long period = chosen ? strtol(chosen, NULL, 10) : 0;
    Dl_info ours;
    Dl_info used;
    bool is_bypassed = dladdr(start, &ours) && dladdr(dlsym(RTLD_DEFAULT, "malloc"), &used) &&
                       ours.dli_fbase != used.dli_fbase;

    if (period > 0) {
        period_bytes = period;
        thread.random.state = 0;
        thread.countdown = 0;
    }
    alloc_table_open(is_bypassed, period_bytes);
}

__attribute__((destructor)) static void finish(void)
{
    alloc_table_close();
}
