#include "profile/identity/compiled_name.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

/* demangle.h would bring in libiberty's own xmalloc() and its kin, which it does not need. */
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "util/buffer.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

enum { RUST_HASH_DIGITS = 16, SHORTEST_CRATE_HASH = 8, LONGEST_DEMANGLED = 1 << 16 };

/* Copies of a function that GCC, LLVM and Go make; most are followed by a number. */
static const char *const clone_marks[] = {
    ".isra.",   ".constprop.", ".part.",        ".cold",    ".llvm.", ".lto_priv.",   ".localalias",
    ".__uniq.", ".clone.",     ".specialized.", ".__part.", ".abi0",  ".abiinternal",
};

/* glibc picks one of these for each string and maths function, by the CPU that it runs on. */
static const char *const cpu_marks[] = {
    "_avx",     "_evex", "_sse",     "_ssse3", "_erms",    "_fma",   "_asimd",
    "_advsimd", "_sve",  "_generic", "_simd",  "_mops",    "_a64fx", "_thunderx",
    "_falkor",  "_emag", "_kunpeng", "_zva64", "_aarch64",
};

static const char *const libc_prefixes[] = {"__GI_", "__libc_", "__"};

/* Names of one address, after their prefixes are gone. */
static const struct {
    const char *alias;
    const char *name;
} libc_aliases[] = {
    {"memcpy", "memmove"}, {"cfree", "free"},      {"bcmp", "memcmp"}, {"open64", "open"},
    {"pread64", "pread"},  {"pwrite64", "pwrite"}, {"mmap64", "mmap"}, {"lseek64", "lseek"},
    {"fcntl64", "fcntl"},  {"fstat64", "fstat"},   {"stat64", "stat"}, {"clone3", "clone"},

};

/* Those that glibc also has as "__name". Any other "__name" may be a function of its own. */
static const char *const libc_doubles[] = {
    "clone",     "clone3",          "close",         "poll",   "select",  "read",     "write",
    "writev",    "readv",           "send",          "recv",   "sendmsg", "recvmsg",  "connect",
    "nanosleep", "clock_nanosleep", "clock_gettime", "mmap",   "munmap",  "madvise",  "sched_yield",
    "open64",    "snprintf",        "strdup",        "getpid", "random",  "random_r",
};

static void remove_span(char *start, const char *end)
{
    memmove(start, end, strlen(end) + 1);
}

static void cut_clone_marks(char *name)
{
    /* GNU's demangler writes "f() [clone .cold]", and LLVM's "f() (.cold)". */
    char *clone = strstr(name, " [clone .");

    if (!clone && text_ends_with(name, ")") && (clone = strstr(name, " (.")) &&
        clone[strlen(" (.")] == '.')
        clone = NULL;
    if (clone)
        *clone = '\0';
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < ARRAY_LEN(clone_marks); i++) {
            const char *rest = text_after(dot, clone_marks[i]);
            bool is_numbered = text_ends_with(clone_marks[i], ".");

            if (rest && (is_numbered ? isdigit((unsigned char)*rest) : !*rest || *rest == '.')) {
                *dot = '\0';
                return;
            }
        }
    }
}

/* "cfree@GLIBC_2.2.5", "memcpy@plt" */
static void cut_symbol_version(char *name)
{
    char *at = strchr(name, '@');

    if (at && at > name &&
        (at[1] == '@' || text_equal(at, "@plt") ||
         (isupper((unsigned char)at[1]) && strchr(at, '_') && !strchr(at, ' '))))
        *at = '\0';
}

struct demangling {
    struct buffer text;
    jmp_buf too_long;
};

/* Back-references let a short symbol stand for gigabytes. The demangler holds no heap memory. */
static void add_demangled(const char *piece, size_t size, void *state)
{
    struct demangling *demangling = state;

    if (demangling->text.length + size > LONGEST_DEMANGLED)
        longjmp(demangling->too_long, 1);
    buffer_add(&demangling->text, piece, size);
}

static bool run_demanglers(const char *symbol, struct demangling *demangling)
{
    if (setjmp(demangling->too_long))
        return false;
    /* Rust's older symbols are valid C++ ones too, so Rust goes first. */
    if (rust_demangle_callback(symbol, 0, add_demangled, demangling))
        return true;
    buffer_release(&demangling->text);
    if (cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, add_demangled, demangling))
        return true;
    /* A profiler may have cut a long symbol off among its parameters. */
    buffer_release(&demangling->text);
    return cplus_demangle_v3_callback(symbol, DMGL_ANSI, add_demangled, demangling);
}

static char *demangle(char *symbol, struct arena *arena)
{
    struct demangling demangling = {0};
    const char *mangled = text_starts_with(symbol, "__Z") ? symbol + 1 : symbol;

    if ((text_starts_with(mangled, "_Z") || text_starts_with(mangled, "_R")) &&
        run_demanglers(mangled, &demangling))
        symbol = arena_strdup(arena, buffer_text(&demangling.text));
    buffer_release(&demangling.text);
    return symbol;
}

/* The character that a Rust escape such as "$LT$" or "$u20$" at `at` stands for, or 0. */
static char rust_escape(const char *at, size_t *length)
{
    static const char *const escapes[] = {"<$LT$", ">$GT$", "&$RF$", "*$BP$",
                                          "($LP$", ")$RP$", ",$C$",  "@$SP$"};

    for (size_t i = 0; *at == '$' && i < ARRAY_LEN(escapes); i++) {
        *length = strlen(escapes[i] + 1);
        if (text_starts_with(at, escapes[i] + 1))
            return escapes[i][0];
    }
    *length = strlen("$u20$");
    if (!text_starts_with(at, "$u") || strspn(at + 2, HEX_DIGITS) != 2 || at[4] != '$')
        return 0;

    int code = (int)strtol(at + 2, NULL, 16);

    return (char)(code >= ' ' && code <= '~' ? code : 0);
}

/*
 * A C++ demangler takes Rust's older symbols for its own, and leaves their escapes:
 * "_$LT$shop..Cart$u20$as$u20$Clone$GT$::clone". Old versions of perf decode the escapes but keep
 * the underscore before one. Returns whether the name was such a one.
 */
static bool finish_rust_demangling(char *name)
{
    bool is_rust = strstr(name, "::_{{") || strstr(name, "::_<") || text_starts_with(name, "_<");
    size_t length = 0;
    char *out = name;

    for (const char *at = name; !is_rust && (at = strchr(at, '$')); at++)
        is_rust = rust_escape(at, &length) && (length > strlen("$C$") || strstr(name, "::"));
    if (!is_rust || text_starts_with(name, "_Z"))
        return false;
    for (const char *at = name; *at;) {
        char decoded = rust_escape(at, &length);

        if (decoded) {
            *out++ = decoded;
            at += length;
        } else if (text_starts_with(at, "..")) {
            *out++ = ':';
            *out++ = ':';
            at += strlen("..");
        } else if (*at == '_' && (out == name || out[-1] == ':') && at[1] && strchr("$<{", at[1])) {
            at++;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    return true;
}

/* Rust's "::h50b2a46f5b26e4eb" and "crate[b03f15e515d621f5]", and C++'s "[abi:cxx11]". */
static void remove_hashes(char *name)
{
    size_t length = strlen(name);
    size_t suffix = strlen("::h") + RUST_HASH_DIGITS;
    char *out = name;

    if (length > suffix && text_starts_with(name + length - suffix, "::h") &&
        strspn(name + length - RUST_HASH_DIGITS, HEX_DIGITS) == RUST_HASH_DIGITS)
        name[length - suffix] = '\0';
    for (const char *at = name; *at;) {
        size_t digits = *at == '[' ? strspn(at + 1, HEX_DIGITS) : 0;

        if (digits >= SHORTEST_CRATE_HASH && text_starts_with(at + 1 + digits, "]::"))
            at += digits + strlen("[]");
        else if (*at == '[' && text_starts_with(at, "[abi:") && strchr(at, ']'))
            at = strchr(at, ']') + 1;
        else if (*at == ' ' && at[1] == '>' && out > name && out[-1] == '>')
            at++; /* demanglers differ on "> >" */
        else
            *out++ = *at++;
    }
    *out = '\0';
}

/* The bracket that opens the one at `close`, or NULL. */
static char *find_opening(char *name, char *close, char opening)
{
    int depth = 0;

    for (char *at = close + 1; at > name;) {
        at--;
        depth += (*at == *close && (at == name || at[-1] != '-')) - (*at == opening);
        if (depth == 0)
            return at;
    }
    return NULL;
}

/* The start of a final "(int, char) const", or NULL. */
static char *find_arguments(char *name)
{
    static const char *const qualifiers[] = {"", " const", " &", " &&", " const &", " volatile"};
    char *close = strrchr(name, ')');

    for (size_t i = 0; close && i < ARRAY_LEN(qualifiers); i++) {
        char *open = text_equal(close + 1, qualifiers[i]) ? find_opening(name, close, '(') : NULL;

        if (open && open > name && open[-1] != ' ' &&
            !(close[1] == '\0' && text_ends_with(name, "operator()")))
            return open;
    }
    return NULL;
}

/* A template function's name starts with its return type, which perf leaves out. */
static char *skip_return_type(char *name)
{
    char *start = name;
    int depth = 0;

    for (char *at = name; *at && !(depth == 0 && text_starts_with(at, "operator")); at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if (*at == ' ' && depth == 0 && !text_starts_with(at, " const::"))
            start = at + 1;
    }
    return start;
}

static bool split_cpp_arguments(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *arguments = find_arguments(name);

    if (!arguments)
        return false;

    char *plain = arena_strndup(arena, name, (size_t)(arguments - name));

    parsed->name = arguments[-1] == '>' ? skip_return_type(plain) : plain;
    parsed->variant = name + (parsed->name - plain);
    return true;
}

/*
 * Rust's newer symbols tell "<Map<u32>>::get::<u8>" where the older ones and most profilers tell
 * "Map<K>::get", so the common name has no type arguments.
 */
static void split_rust_generics(struct parsed_name *parsed, const char *name, struct arena *arena)
{
    char *plain = arena_strdup(arena, name);
    char *out = plain;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        if (depth > 0) {
            depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        } else if (text_starts_with(at, "::<") && !text_starts_with(at, "::<impl ")) {
            depth = 1;
            at += strlen("::");
        } else if (*at == '<' && at > name && isalnum((unsigned char)at[-1])) {
            depth = 1;
        } else if (text_starts_with(at, "{closure#") && strchr(at, '}')) {
            out = stpcpy(out, "{closure}");
            at = strchr(at, '}');
        } else if (text_starts_with(at, "{{closure}}")) {
            out = stpcpy(out, "{closure}");
            at += strlen("{{closure}");
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';

    char *close = plain[0] == '<' ? strstr(plain, ">::") : NULL;

    if (close && !memchr(plain, ' ', (size_t)(close - plain))) {
        remove_span(close, close + 1);
        plain++;
    }
    parsed->name = plain;
    parsed->variant = strstr(name, "::<") || strstr(name, "{closure#") ? name : NULL;
}

/* C++ instances keep their type arguments, so this must not claim any. */
static bool looks_like_rust(const char *name)
{
    const char *open = strchr(name, '<');

    if (name[0] == '<')
        return strstr(name, ">::") != NULL;
    if (strstr(name, "::<") || strstr(name, "{closure"))
        return true;
    /* Type parameters, as in "BTreeMap<K,V,A>::insert". */
    return open && strstr(name, "::") && isupper((unsigned char)open[1]) &&
           (open[2] == '>' || (open[2] == ',' && open[3] != ' ')) && !strchr(name, '(');
}

/* "main.Map[go.shape.struct { ID int }]": a new field would rename it, so fields are left out. */
static bool split_go_shapes(struct parsed_name *parsed, const char *name, struct arena *arena)
{
    const char *open = strchr(name, '[');
    const char *close = strrchr(name, ']');

    if (!open || close < open || !text_starts_with(open, "[go.shape."))
        return false;

    char *variant = arena_strdup(arena, name);
    char *out = variant;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        depth -= *at == '}' && depth > 0;
        if (depth == 0)
            *out++ = *at;
        depth += *at == '{';
    }
    *out = '\0';
    parsed->name = arena_printf(arena, "%.*s[...%s", (int)(open - name), name, close);
    parsed->variant = variant;
    return true;
}

static bool cut_cpu_mark(char *name)
{
    for (char *at = strchr(name, '_'); at; at = strchr(at + 1, '_')) {
        for (size_t i = 0; at > name && i < ARRAY_LEN(cpu_marks); i++) {
            if (text_starts_with(at, cpu_marks[i])) {
                *at = '\0';
                return true;
            }
        }
    }
    return false;
}

static bool is_libc_double(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(libc_doubles); i++)
        if (text_equal(name, libc_doubles[i]))
            return true;
    return false;
}

/* Which of glibc's names for an address a profiler shows depends on the debug symbols at hand. */
static const char *public_libc_name(char *name, bool is_in_kernel)
{
    char *bare = name;

    if (text_starts_with(name, "__libc_start_"))
        return text_equal(name, "__libc_start_main_impl") ? "__libc_start_main" : name;

    for (size_t i = 0; i < ARRAY_LEN(libc_prefixes); i++)
        if (text_starts_with(bare, libc_prefixes[i]))
            bare += strlen(libc_prefixes[i]);

    bool is_picked_by_cpu = bare > name && !is_in_kernel && cut_cpu_mark(bare);

    if (!is_picked_by_cpu && bare == name + strlen("__") && (is_in_kernel || !is_libc_double(bare)))
        return name;
    for (size_t i = 0; i < ARRAY_LEN(libc_aliases); i++)
        if (text_equal(bare, libc_aliases[i].alias))
            return libc_aliases[i].name;
    return *bare ? bare : name;
}

void compiled_name_parse(struct parsed_name *parsed, char *symbol, struct arena *arena)
{
    bool is_go = text_ends_with(parsed->file, ".go");

    char *module_end = strchr(symbol, '`');

    /* DTrace writes "libc.so.1`write". A .NET generic, "List`1", has a number there. */
    if (module_end && module_end > symbol && module_end[1] &&
        !isdigit((unsigned char)module_end[1]) &&
        strcspn(symbol, " :(<") > (size_t)(module_end - symbol))
        symbol = module_end + 1;
    cut_symbol_version(symbol);
    if (!is_go)
        cut_clone_marks(symbol);

    char *name = demangle(symbol, arena);
    bool is_rust = text_ends_with(parsed->file, ".rs") || text_starts_with(symbol, "_R") ||
                   (name != symbol && text_matches("_ZN*17h????????????????E", symbol));

    is_rust |= finish_rust_demangling(name);
    remove_hashes(name);
    parsed->name = name;
    if (split_go_shapes(parsed, name, arena))
        return;
    if (is_rust || looks_like_rust(name))
        split_rust_generics(parsed, name, arena);
    else if (!split_cpp_arguments(parsed, name, arena) && !strpbrk(name, ":. "))
        parsed->name = public_libc_name(name, parsed->is_in_kernel);
}
