/* The running kernel's functions, from /proc/kallsyms, which is read once. For any thread. */
#pragma once

#include <stdint.h>

/* The module of its frames, as perf names it. */
#define KERNEL_MODULE_PATH "[kernel.kallsyms]"

/* Lives as long as the program. NULL if unknown, as all are where the kernel hides addresses. */
const char *kernel_symbol_name(uint64_t address);
