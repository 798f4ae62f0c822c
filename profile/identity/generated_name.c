#include "profile/identity/generated_name.h"

#include <ctype.h>
#include <string.h>

#include "util/macros.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define WORD DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Shorter numbers are more likely a part of the name. */
enum { SHORTEST_ID_DIGITS = 6 };

/* What stands before an id, and the characters of the id. Pyroscope writes "_" in an id's place. */
static const struct {
    const char *marker;
    const char *characters;
} ids[] = {
    /* The JDK's reflection and proxies. */
    {"GeneratedMethodAccessor", DIGITS "_"},
    {"GeneratedConstructorAccessor", DIGITS "_"},
    {"GeneratedSerializationConstructorAccessor", DIGITS "_"},
    {"$Proxy", DIGITS "_"},
    {"jdk.proxy", DIGITS},
    {"jdk/proxy", DIGITS},
    /* Libraries that generate JVM classes. */
    {"CGLIB$$", HEX_DIGITS "_"},
    {"ByGuice$$", HEX_DIGITS "_"},
    {"$HibernateProxy$", WORD},
    {"$HibernateBasicProxy$", WORD},
    {"$HibernateInstantiator$", WORD},
    {"$HibernateAccessOptimizer$", WORD},
    {"$ByteBuddy$", WORD},
    {"$MockitoMock$", WORD},
    {"$auxiliary$", WORD},
    {"_$$_jvst", WORD},
    {"_$$_javassist_", DIGITS},
    /* Clojure. */
    {"$fn__", DIGITS},
    {"$reify__", DIGITS},
    {"$eval", DIGITS},
    /* .NET's compiled expressions. */
    {"lambda_method", DIGITS},
    /* Rails's and Tilt's compiled templates. */
    {"_erb__", DIGITS "_"},
    {"_haml__", DIGITS "_"},
    {"_slim__", DIGITS "_"},
    {"_jbuilder__", DIGITS "_"},
    {"__tilt_", DIGITS},
    {"bpf_trampoline_", DIGITS "_"},
};

/* These start a name, and a hash of the code and the function's own name follow. */
static const char *const hash_prefixes[] = {"bpf_prog_", "_cgo_", "_cgoexp_"};

static void remove_span(char *start, size_t length)
{
    memmove(start, start + length, strlen(start + length) + 1);
}

/* "LambdaForm$MH/0x0000000801346000.invoke", "#<Class:0x00007f2a4c0b1d28>#call" */
static void remove_addresses(char *name)
{
    for (char *at = name; (at = strstr(at, "0x"));) {
        size_t digits = strspn(at + strlen("0x"), HEX_DIGITS);

        if (at > name && digits >= SHORTEST_ID_DIGITS && strchr("./+_$:@ ", at[-1]))
            remove_span(--at, 1 + strlen("0x") + digits);
        else
            at++;
    }
}

/*
 * "Orders$$Lambda$90/846947180.run" has a counter and a hash. In
 * "Orders$$Lambda$lambda$wrap$2$932056545.call", the short number tells which lambda it is.
 */
static void remove_lambda_numbers(char *name)
{
    char *lambda = strstr(name, "$$Lambda");
    char *start = lambda ? lambda + strlen("$$Lambda") : strstr(name, "LambdaForm$");

    for (char *at = start; at && *at && *at != '(';) {
        size_t length = strchr("$./+_", *at) ? strspn(at + 1, HEX_DIGITS "_") : 0;
        bool is_whole_word = length > 0 && !isalnum((unsigned char)at[1 + length]);
        bool is_number = strspn(at + 1, DIGITS "_") >= length;
        bool is_hash = length >= SHORTEST_ID_DIGITS && strcspn(at + 1, DIGITS) < length;

        if (is_whole_word && (is_hash || (is_number && (at == start || *at != '$'))))
            remove_span(at, 1 + length);
        else
            at++;
    }
}

void generated_name_strip_ids(char *name)
{
    remove_addresses(name);
    remove_lambda_numbers(name);
    for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
        for (char *at = name; (at = strstr(at, ids[i].marker));) {
            at += strlen(ids[i].marker);

            size_t length = strspn(at, ids[i].characters);

            if (!isalnum((unsigned char)at[length]))
                remove_span(at, length);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(hash_prefixes); i++) {
        if (!text_starts_with(name, hash_prefixes[i]))
            continue;

        char *hash = name + strlen(hash_prefixes[i]);
        size_t length = strspn(hash, HEX_DIGITS);

        if (length >= SHORTEST_ID_DIGITS && hash[length] == '_')
            remove_span(hash, length + 1);
    }
}

void generated_name_strip_file_id(char *file)
{
    bool is_of_jit = text_matches("*jitted-*.so*", file);

    for (char *at = file; *(at += strcspn(at, DIGITS));) {
        size_t digits = strspn(at, DIGITS);

        if (digits >= SHORTEST_ID_DIGITS || is_of_jit)
            remove_span(at, digits);
        else
            at += digits;
    }
}
