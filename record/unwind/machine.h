/*
 * The registers that unwinding uses, by their DWARF numbers. Unwind tables are followed on x86-64;
 * on AArch64 frame pointers are, and the tables only tell which code has not saved its link
 * register.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };
#define MACHINE_HAS_UNWIND_TABLES true
#define CODE_ADDRESS_BITS UINT64_MAX
#elif defined(__aarch64__)
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };
#define MACHINE_HAS_UNWIND_TABLES false
/* Pointer authentication signs a return address in the bits above. */
#define CODE_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)
#else
#error "profduel records on x86-64 and AArch64 only"
#endif

/* AArch64 alone has it. */
enum { REGISTER_LINK = 30 };

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline bool registers_have(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}
