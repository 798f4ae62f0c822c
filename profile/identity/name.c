#include "profile/identity/name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "profile/identity/compiled_name.h"
#include "profile/identity/generated_name.h"
#include "util/file.h"
#include "util/text.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define JEPROF_INLINE_MARK "[inline]"
#define UNKNOWN_NAME "[unknown]"

enum { JEPROF_ADDRESS_DIGITS = 16, LONGEST_PARSED_NAME = 1 << 14 };

static const char *const v8_prefixes[] = {
    "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:",
};

static const char *const script_extensions[] = {".js",  ".mjs",  ".cjs", ".jsx",    ".ts",   ".mts",
                                                ".cts", ".tsx",  ".vue", ".svelte", ".py",   ".rb",
                                                ".erb", ".rake", ".ru",  ".php",    ".phtml"};

static bool is_all(const char *text, const char *allowed)
{
    return *text && !text[strspn(text, allowed)];
}

/* Cuts a final ":123" off, and returns the number; 0 if there is none. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');

    if (!colon || !is_all(colon + 1, DIGITS "-"))
        return 0;
    *colon = '\0';

    long number = strtol(colon + 1, NULL, 10);

    return (uint32_t)CLAMP(number, 0, INT32_MAX);
}

/* "_[k]" of FlameGraph and async-profiler, "+0x13" of perf, "+693" of bpftrace, jeprof's "<...>" */
static void cut_decorations(struct parsed_name *parsed, char *name)
{
    size_t mark = strlen("_[k]");
    size_t address = JEPROF_ADDRESS_DIGITS + strlen("<>");
    size_t length = strlen(name);

    if (length > mark && text_matches("_[?]", name + length - mark)) {
        parsed->is_in_kernel |= name[length - 2] == 'k';
        length -= mark;
        name[length] = '\0';
    }
    if (length > strlen(JEPROF_INLINE_MARK) && text_ends_with(name, JEPROF_INLINE_MARK)) {
        length -= strlen(JEPROF_INLINE_MARK);
        name[length] = '\0';
    }
    if (length > address && name[length - address] == '<' && name[length - 1] == '>' &&
        strspn(name + length - address + 1, HEX_DIGITS) == JEPROF_ADDRESS_DIGITS)
        name[length - address] = '\0';

    char *plus = strrchr(name, '+');

    if (plus && plus > name &&
        (is_all(plus + 1, DIGITS) ||
         (text_starts_with(plus, "+0x") && is_all(plus + 3, HEX_DIGITS))))
        *plus = '\0';
}

static bool is_placeholder(const char *name)
{
    static const char *const words[] = {"",
                                        "<unknown>",
                                        "(unknown)",
                                        "??",
                                        "(program)",
                                        "unknown_Java",
                                        "no_Java_frame",
                                        "not_walkable_Java",
                                        "unknown_not_Java",
                                        "not_walkable_not_Java",
                                        "?!?",
                                        ":INVALID:"};
    const char *digits = text_after(name, "0x");

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_equal(name, words[i]))
            return true;
    return digits && is_all(digits, HEX_DIGITS);
}

/* Frames that name no function: addresses change with each run, so only the module is kept. */
static bool parse_nameless(struct parsed_name *parsed, const char *name, const char *module,
                           struct arena *arena)
{
    bool is_bracketed = name[0] == '[' && strchr(name, ']') == name + strlen(name) - 1;

    if (text_equal(name, PROFILE_KERNEL_FRAME) || text_equal(name, PROFILE_CUT_FRAME)) {
        parsed->kind = text_equal(name, PROFILE_KERNEL_FRAME) ? FUNCTION_KERNEL : FUNCTION_CUT;
        parsed->name = name;
        return true;
    }
    if (!is_bracketed && !is_placeholder(name))
        return false;
    parsed->kind = FUNCTION_UNNAMED;
    if ((is_bracketed && !text_equal(name, UNKNOWN_NAME) && !text_ends_with(name, ".map]")) ||
        text_equal(name, "(program)"))
        parsed->name = name;
    else if (module[0] == '[')
        parsed->name = module;
    else if (*module && !text_ends_with(module, ".map"))
        parsed->name = arena_printf(arena, "[%s]", path_name(module));
    else
        parsed->name = UNKNOWN_NAME;

    char *stable = arena_strdup(arena, parsed->name);

    generated_name_strip_file_id(stable);
    parsed->name = stable;
    return true;
}

static bool has_script_extension(const char *path)
{
    for (size_t i = 0; i < ARRAY_LEN(script_extensions); i++)
        if (text_ends_with(path, script_extensions[i]))
            return true;
    return false;
}

bool is_script_path(const char *path)
{
    return has_script_extension(path) || text_starts_with(path, "node:") ||
           text_matches("<*>", path);
}

/* The space before a V8 name's script. Both may hold spaces, so an absolute path is the sign. */
static char *find_v8_script(char *text)
{
    char *found = NULL;

    for (char *at = strchr(text, ' '); at; at = strchr(at + 1, ' '))
        if (at[1] == '/' || text_starts_with(at, " file:") || text_starts_with(at, " node:"))
            found = at;
    return found ? found : strrchr(text, ' ');
}

/* A perf map's "JS:*fib /srv/work.js:1:13", where the sign before the name is the tier. */
static bool parse_v8(struct parsed_name *parsed, char *name, UNUSED struct arena *arena)
{
    char *rest = NULL;

    for (size_t i = 0; !rest && i < ARRAY_LEN(v8_prefixes); i++)
        if (text_starts_with(name, v8_prefixes[i]))
            rest = name + strlen(v8_prefixes[i]);
    if (!rest || *rest == ':')
        return false;
    rest += strspn(rest, "~^+*'");

    uint32_t last = cut_number(rest);
    uint32_t first = cut_number(rest);
    char *space = last ? find_v8_script(rest) : NULL;

    if (last) {
        parsed->line = first ? first : last;
        parsed->column = first ? last : 0;
    }
    if (space) {
        *space = '\0';
        parsed->file = space + 1;
    }
    parsed->name = *rest ? rest : "(anonymous)";
    return true;
}

/* py-spy's "fib (shop/pricing.py:3)". The line is the running one, and says nothing. */
static bool parse_pyspy(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *open = strstr(name, " (");

    if (!open || !text_ends_with(name, ")") || strstr(name, "::"))
        return false;

    char *file = arena_strndup(arena, open + 2, strlen(open) - strlen(" ()"));

    if (!cut_number(file) && !is_script_path(file))
        return false;
    *open = '\0';
    parsed->name = name;
    parsed->file = file;
    return true;
}

/* CPython's own perf map: "py::Cart.total:/srv/pricing.py". Other profilers omit the class. */
static bool parse_cpython(struct parsed_name *parsed, char *name, UNUSED struct arena *arena)
{
    char *qualified = text_starts_with(name, "py::") ? name + strlen("py::") : NULL;
    char *colon = qualified ? strchr(qualified, ':') : NULL;

    if (!colon || colon[1] == ':')
        return false;
    *colon = '\0';
    parsed->name = strrchr(qualified, '.') ? strrchr(qualified, '.') + 1 : qualified;
    parsed->variant = qualified;
    parsed->file = colon + 1;
    return true;
}

/* "pricing.py:fib:12" of Austin, and of Pyroscope's Node agent, which also has ":(idle):0". */
static bool parse_file_first(struct parsed_name *parsed, char *name, struct arena *arena)
{
    if (!isdigit((unsigned char)name[strlen(name) - 1]))
        return false;

    char *file = arena_strdup(arena, name);

    cut_number(file);

    /* The Node agent puts a closure's position in its name: "(anonymous:L#3:C#14)". */
    char *closure = strstr(file, ":(anonymous:");
    char *colon = closure ? closure : strrchr(file, ':');

    if (!colon || strlen(file) == strlen(name))
        return false;
    *colon = '\0';
    if (*file && !is_script_path(file))
        return false;
    parsed->name = colon[1] && !closure ? colon + 1 : "(anonymous)";
    parsed->kind = text_equal(parsed->name, "(program)") ? FUNCTION_UNNAMED : FUNCTION_NAMED;
    parsed->file = file;
    return true;
}

/* Pyroscope's "server.rb:-1 - process_client", for Ruby, Python and Rust. */
static bool parse_pyroscope(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *dash = strstr(name, " - ");
    size_t length = dash ? (size_t)(dash - name) : 0;
    char *file = dash ? arena_strndup(arena, name, length) : NULL;

    if (!file || (cut_number(file), strlen(file) == length))
        return false;
    parsed->file = text_equal(file, "(unknown)") ? "" : file;
    parsed->name = dash + strlen(" - ");
    if (!has_script_extension(file))
        compiled_name_parse(parsed, dash + strlen(" - "), arena);
    return true;
}

/* rbspy's "block in rank - /srv/news.rb:12". The line is the running one. */
static bool parse_rbspy(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *dash = strstr(name, " - ");
    char *file = dash ? arena_strdup(arena, dash + strlen(" - ")) : NULL;

    if (!file || (cut_number(file),
                  !is_script_path(file) && !text_equal(file, "(unknown)") && file[0] != '/'))
        return false;
    *dash = '\0';
    parsed->name = name;
    parsed->file = text_equal(file, "(unknown)") ? "" : file;
    return true;
}

/* async-profiler gives a native frame its library as a class: "libc.so.6.write". */
static bool parse_library_first(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *shared_object = strstr(name, ".so.");
    char *dot = shared_object ? shared_object : strstr(name, ".dylib.");

    if (!dot || memchr(name, '/', (size_t)(dot - name)) ||
        !(text_starts_with(name, "lib") || text_starts_with(name, "ld-")))
        return false;
    do
        dot = strchr(dot + 1, '.');
    while (isdigit((unsigned char)dot[1]) && strchr(dot + 1, '.'));
    compiled_name_parse(parsed, dot + 1, arena);
    return true;
}

static bool is_jvm_file(const char *file)
{
    return text_ends_with(file, ".java") || text_ends_with(file, ".kt") ||
           text_ends_with(file, ".scala");
}

/* Go has slashes too, but its last element starts with a package, which is in lower case. */
static bool has_class_path(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash && name[0] != '/' && (isupper((unsigned char)slash[1]) || strchr(slash, '$')) &&
           strchr(slash, '.') && !memchr(name, '.', (size_t)(slash - name)) && !strpbrk(name, " [");
}

/* A JVM's perf map: "long com.example.Orders.price(int[])". */
static bool has_java_signature(const char *name)
{
    const char *space = strchr(name, ' ');
    const char *open = strchr(name, '(');

    return space && open > space && text_ends_with(name, ")") && !strstr(name, "::") &&
           memchr(space, '.', (size_t)(open - space)) &&
           !memchr(space + 1, ' ', (size_t)(open - space - 1));
}

/* Also "Lcom/example/Orders;.price", "Lcom/example/Orders;::price", "com/example/Orders:.price" */
static bool parse_java(struct parsed_name *parsed, char *name, struct arena *arena)
{
    char *end_of_class = name[0] == 'L' ? strchr(name, ';') : NULL;
    bool is_descriptor = end_of_class && (end_of_class[1] == '.' || end_of_class[1] == ':');
    bool has_signature = has_java_signature(name);

    if (!is_descriptor && !has_signature && !has_class_path(name) && !strstr(name, "$$Lambda") &&
        !is_jvm_file(parsed->file) && !(strstr(name, ":.") && !strchr(name, ' ')) &&
        !text_matches("*/*:::*", name))
        return false;
    if (has_signature)
        name = strchr(name, ' ') + 1;
    else if (is_descriptor || text_matches("L*/*:*", name))
        name++;
    cut_number(name);

    char *out = name;

    for (const char *at = name; *at; at++) {
        if (!strchr("/;:.", *at))
            *out++ = *at;
        else if (out == name || out[-1] != '.')
            *out++ = '.';
    }
    *out = '\0';
    parsed->name = arena_strndup(arena, name, strcspn(name, "("));
    parsed->variant = has_signature ? name : NULL;
    return true;
}

/* .NET's perf map: "int32 [Shop] Shop.Cart::Total(string)[OptimizedTier1]". */
static bool parse_dotnet(struct parsed_name *parsed, char *name, struct arena *arena)
{
    if (!text_matches("* [*] *::*(*)[*]", name))
        return false;

    char *method = strstr(name, "::");
    char *type = name;

    for (char *at = name; (at = strstr(at, "] ")) && at < method; at++)
        type = at + strlen("] ");
    *strrchr(name, '[') = '\0';
    parsed->name = arena_printf(arena, "%.*s.%.*s", (int)strcspn(type, "[:"), type,
                                (int)strcspn(method + 2, "("), method + 2);
    parsed->variant = type;
    return true;
}

static bool parse_script(struct parsed_name *parsed, char *name, UNUSED struct arena *arena)
{
    if (!text_starts_with(name, "RegExp:") && !text_starts_with(name, "(anonymous in ") &&
        (!is_script_path(parsed->file) || text_equal(parsed->file, "<autogenerated>")))
        return false;
    parsed->name = text_starts_with(name, "(anonymous:") ? "(anonymous)" : name;
    return true;
}

/* Each either claims the name, which it may then overwrite, or leaves all as it was. */
static bool (*const dialects[])(struct parsed_name *parsed, char *name, struct arena *arena) = {
    parse_dotnet,    parse_v8,    parse_pyspy,         parse_cpython, parse_file_first,
    parse_pyroscope, parse_rbspy, parse_library_first, parse_script,  parse_java,
};

struct parsed_name name_verbatim(const struct profile_function *function)
{
    return (struct parsed_name){.name = function->name, .file = ""};
}

struct parsed_name name_parse(const struct profile_function *function, struct arena *arena)
{
    const char *module = function->module ? function->module : "";
    char *name = arena_strndup(arena, function->name, strnlen(function->name, LONGEST_PARSED_NAME));
    struct parsed_name parsed = {
        .file = function->file ? function->file : "",
        .line = function->start_line,
        .is_in_kernel = text_starts_with(module, "[kernel") || strstr(module, "vmlinux") ||
                        text_ends_with(module, ".ko"),
    };
    size_t tried = 0;

    cut_decorations(&parsed, name);
    if (parse_nameless(&parsed, name, module, arena))
        return parsed;
    generated_name_strip_ids(name);
    while (tried < ARRAY_LEN(dialects) && !dialects[tried](&parsed, name, arena))
        tried++;
    if (tried == ARRAY_LEN(dialects))
        compiled_name_parse(&parsed, name, arena);
    if (!*parsed.name)
        parsed.name = function->name;
    if (text_starts_with(parsed.file, "file://"))
        parsed.file += strlen("file://");
    return parsed;
}

char *function_display_name(const struct profile_function *function)
{
    struct arena arena = {0};
    char *name = xstrdup(name_parse(function, &arena).name);

    arena_release(&arena);
    return name;
}
