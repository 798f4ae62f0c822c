#include "gate/check/sampled_code.h"

#include <stdlib.h>
#include <string.h>

#include "gate/analysis/machine_code.h"
#include "record/stack/namer.h"
#include "record/symbols/code_digest.h"
#include "util/file.h"
#include "util/text.h"

/* Enough that two different functions never agree by chance. */
enum { DIGEST_DIGITS = 16 };

struct binary {
    enum side side;
    struct image *image;
    struct code_digester *digester;
};

struct sampled_code {
    struct symbol_cache *symbols;
    struct binary *binaries;
    size_t binary_count, binary_capacity;
    struct intern_table sampled; /* the symbols' raw names, of either side */
    struct intern_table inlined; /* pairs of numbers in `sampled` and `inlined_names` */
    struct intern_table inlined_names;
    struct intern_table digested; /* pairs of a binary's number and an address */
    json_t *functions;
};

struct sampled_code *sampled_code_new(struct symbol_cache *symbols)
{
    struct sampled_code *code = xcalloc(1, sizeof(*code));

    code->symbols = symbols;
    code->functions = json_object();
    return code;
}

void sampled_code_free(struct sampled_code *code)
{
    if (!code)
        return;
    for (size_t i = 0; i < code->binary_count; i++)
        code_digester_free(code->binaries[i].digester);
    free(code->binaries);
    intern_release(&code->sampled);
    intern_release(&code->inlined);
    intern_release(&code->inlined_names);
    intern_release(&code->digested);
    json_decref(code->functions);
    free(code);
}

/* Returns whether the module is a binary whose functions can be digested. */
static bool add_binary(struct sampled_code *code, enum side side, const char *path,
                       const char *build_id)
{
    struct image *image = module_is_system_library(&(struct module){path})
                              ? NULL
                              : symbol_cache_find(code->symbols, path, build_id);

    for (size_t i = 0; i < code->binary_count; i++)
        if (code->binaries[i].side == side && code->binaries[i].image == image)
            return true;

    struct code_digester *digester = image ? code_digester_new(image) : NULL;

    if (digester)
        *ARRAY_PUSH(code->binaries, code->binary_count, code->binary_capacity) =
            (struct binary){side, image, digester};
    return digester != NULL;
}

static json_t *entry_of(struct sampled_code *code, const char *symbol)
{
    AUTO_FREE char *name =
        function_display_name(&(struct profile_function){symbol, .file = "", .module = ""});
    AUTO_BUFFER key = {0};

    text_add_utf8(&key, name, strlen(name));
    return json_ensure_object(code->functions, buffer_text(&key));
}

static void add_inlined(struct sampled_code *code, uint32_t holder,
                        const struct profile_function *function)
{
    const uint32_t pair[] = {holder, intern_add_text(&code->inlined_names, function->name)};
    size_t known = code->inlined.count;

    if (intern_add(&code->inlined, pair, sizeof(pair)) != known)
        return;

    AUTO_FREE char *name = function_display_name(function);
    json_t *entry = entry_of(code, code->sampled.keys[holder].bytes);

    json_array_append_new(json_ensure_array(entry, "inlined"), json_from_text(name));
}

void sampled_code_add(struct sampled_code *code, enum side side, const struct profile *profile)
{
    AUTO_FREE bool *is_digestible = xcalloc(profile->function_count, sizeof(*is_digestible));

    for (size_t f = 0; f < profile->function_count; f++)
        is_digestible[f] =
            add_binary(code, side, profile->functions[f].module, profile->origin.build_id);
    for (size_t s = 0; s < profile->sample_count; s++) {
        uint32_t holder = INTERN_ABSENT;

        for (size_t i = 0; i < profile->samples[s].depth; i++) {
            const struct profile_frame *frame = &profile->frames[profile->samples[s].frames[i]];
            const struct profile_function *function = &profile->functions[frame->function];

            if (!is_digestible[frame->function])
                holder = INTERN_ABSENT;
            else if (!frame->is_inlined)
                holder = intern_add_text(&code->sampled, function->name);
            else if (holder != INTERN_ABSENT)
                add_inlined(code, holder, function);
        }
    }
}

/* By name, so that a function which one side alone was sampled in is digested on both. */
static void digest_new_functions(struct sampled_code *code, size_t number)
{
    const struct binary *binary = &code->binaries[number];
    struct function_symbol function;
    struct digest digest;

    for (size_t i = 0; image_function(binary->image, i, &function); i++) {
        const uint64_t key[] = {number, function.start};
        size_t known = code->digested.count;

        if (!function.name || intern_find_text(&code->sampled, function.name) == INTERN_ABSENT ||
            intern_add(&code->digested, key, sizeof(key)) != known ||
            !code_digester_digest(binary->digester, &function, &digest))
            continue;
        digest.hex[DIGEST_DIGITS] = '\0';
        json_array_append_new(
            json_ensure_array(entry_of(code, function.name), machine_code_side_keys[binary->side]),
            json_pack("{s:I,s:s}", "address", (json_int_t)function.start, "digest", digest.hex));
    }
}

int sampled_code_save(struct sampled_code *code, const char *folder, struct error *err)
{
    bool has_binary[SIDE_COUNT] = {false};

    for (size_t i = 0; i < code->binary_count; i++)
        has_binary[code->binaries[i].side] = true;
    if (!has_binary[SIDE_BASELINE] || !has_binary[SIDE_CANDIDATE])
        return 0;
    for (size_t i = 0; i < code->binary_count; i++)
        digest_new_functions(code, i);

    AUTO_FREE char *path = path_join(folder, MACHINE_CODE_FILE);
    json_t *document = json_pack("{s:i,s:O}", "profduel_machine_code", MACHINE_CODE_FORMAT,
                                 "functions", code->functions);
    int status = json_write_file(path, document, err);

    json_decref(document);
    return status;
}
