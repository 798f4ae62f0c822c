/* Files of the source tree that are compiled into the program. */
#pragma once

/*
 * Defines `name` as the file's text. The compiler's dependency lists do not show the file, so
 * local.mk must make the object depend on it.
 */
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* The same for any bytes, which end at `name_end`. They are aligned for an ELF file. */
#define EMBED_BYTES(name, path)                                                                    \
    __asm__(".pushsection .rodata\n.balign 8\n" #name ": .incbin \"" path "\"\n" #name             \
            "_end:\n.popsection");                                                                 \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))
