#include "record/symbols/image.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "record/symbols/debug_file.h"
#include "record/symbols/debug_info.h"
#include "record/symbols/symtab.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/intern.h"
#include "util/patterns.h"

struct known_places {
    const struct place *items;
    size_t count;
};

struct image {
    struct elf_file binary;
    struct stat as_opened;
    char *path;
    struct byte_span bytes;
    struct build_id build_id;
    GElf_Phdr *code;
    size_t code_count, code_capacity;
    struct go_table go;
    struct unwind_rules *rules;
    bool is_c_library;
    bool is_go;

    pthread_mutex_t lock; /* of all below */
    struct elf_file debug;
    char *refused_debug_file;
    struct digest digest;
    bool is_read;
    struct symtab symtab;
    struct debug_info *debug_info;
    struct intern_table addresses;
    struct known_places *places; /* by the number of the address */
    size_t place_capacity;
};

bool path_is_c_library(const char *path)
{
    static const char *const names[] = {"libc.so*", "libm.so*", "ld-linux*", "ld-musl*", NULL};

    return patterns_match(names, path_name(path));
}

struct image *image_new(struct elf_file binary, const char *root, const char *path)
{
    struct image *image = xcalloc(1, sizeof(*image));
    GElf_Phdr segment;

    pthread_mutex_init(&image->lock, NULL);
    image->binary = binary;
    fstat(binary.fd, &image->as_opened);
    image->path = xstrdup(path);
    image->bytes.data = (const unsigned char *)elf_rawfile(binary.elf, &image->bytes.size);
    image->build_id = elf_file_build_id(&binary);
    image->is_go = elf_file_has_section(&binary, ".go.buildinfo");
    image->is_c_library = path_is_c_library(path);
    for (int i = 0; gelf_getphdr(binary.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            *ARRAY_PUSH(image->code, image->code_count, image->code_capacity) = segment;
    go_table_init(&image->go, image->bytes);
    /* Now, while the process and so its root folder are still there. */
    if (!elf_file_has_dwarf(&binary))
        debug_file_find(&image->debug, &binary, root, path, &image->refused_debug_file);
    image->rules = unwind_rules_new(&binary, &image->debug, &image->go);
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    free(image->places);
    intern_release(&image->addresses);
    debug_info_free(image->debug_info);
    symtab_release(&image->symtab);
    unwind_rules_free(image->rules);
    free(image->refused_debug_file);
    free(image->code);
    free(image->path);
    elf_file_close(&image->debug);
    elf_file_close(&image->binary);
    pthread_mutex_destroy(&image->lock);
    free(image);
}

const char *image_path(const struct image *image)
{
    return image->path;
}

const struct elf_file *image_file(const struct image *image)
{
    return &image->binary;
}

const char *image_build_id(const struct image *image)
{
    return image->build_id.hex;
}

const char *image_identity(struct image *image)
{
    if (*image->build_id.hex)
        return image->build_id.hex;
    pthread_mutex_lock(&image->lock);
    if (!*image->digest.hex)
        image->digest = digest_sha256(image->bytes.data, image->bytes.size);
    pthread_mutex_unlock(&image->lock);
    return image->digest.hex;
}

bool image_is_overwritten(const struct image *image)
{
    const struct stat *then = &image->as_opened;
    struct stat now;

    if (fstat(image->binary.fd, &now) < 0 || now.st_size != then->st_size)
        return true;
    if (now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec)
        return false;

    /* It may only have been touched. */
    struct elf_file file;
    bool is_same = elf_file_adopt(&file, fcntl(image->binary.fd, F_DUPFD_CLOEXEC, 0)) &&
                   *image->build_id.hex &&
                   text_equal(elf_file_build_id(&file).hex, image->build_id.hex);

    elf_file_close(&file);
    return !is_same;
}

bool image_is_go(const struct image *image)
{
    return image->is_go;
}

static bool has_go_table(const struct image *image)
{
    return image->go.function_count > 0;
}

/* lld lets segments share a page, so only the executable ones can tell where code belongs. */
uint64_t image_address_shift(const struct image *image, uint64_t offset, uint64_t size)
{
    for (size_t i = 0; i < image->code_count; i++) {
        const GElf_Phdr *segment = &image->code[i];

        if (segment->p_offset < offset + size && offset < segment->p_offset + segment->p_filesz)
            return segment->p_vaddr - segment->p_offset;
    }
    return 0;
}

struct byte_span image_code_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->code_count; i++) {
        const GElf_Phdr *segment = &image->code[i];
        uint64_t skipped = address - segment->p_vaddr;

        if (skipped < segment->p_filesz && segment->p_offset <= image->bytes.size &&
            segment->p_filesz <= image->bytes.size - segment->p_offset)
            return (struct byte_span){image->bytes.data + segment->p_offset + skipped,
                                      segment->p_filesz - skipped};
    }
    return (struct byte_span){0};
}

const struct unwind_rule *image_unwind_rule(struct image *image, uint64_t address)
{
    return unwind_rules_find(image->rules, address);
}

void image_walk_unwind_rules(const struct image *image, unwind_rule_visitor *visit, void *context)
{
    if (gelf_getclass(image->binary.elf) != ELFCLASS64 || image_is_overwritten(image))
        return;
    for (size_t i = 0; i < image->code_count; i++)
        unwind_rules_walk(image->rules, &image->code[i],
                          image_code_at(image, image->code[i].p_vaddr).size, visit, context);
}

static void read_symbols(struct image *image)
{
    if (image->is_read)
        return;
    image->is_read = true;
    if (!image->debug.elf && !elf_file_has_dwarf(&image->binary) && !has_go_table(image))
        debug_file_download(&image->debug, &image->binary);
    symtab_init(&image->symtab, &image->binary, &image->debug);
    /* Its DWARF takes longest of all to unpack, for lines that no change of the user's touches. */
    if (!image->is_c_library)
        image->debug_info = debug_info_new(image->debug.elf ? &image->debug : &image->binary);
}

struct image_facts image_facts(struct image *image)
{
    pthread_mutex_lock(&image->lock);
    read_symbols(image);

    bool has_lines = image->debug_info || has_go_table(image);
    struct image_facts facts = {
        .has_names = has_lines || elf_file_has_section(&image->binary, ".symtab") ||
                     elf_file_has_section(&image->debug, ".symtab"),
        .has_lines = has_lines,
        .refused_debug_file = image->debug.elf ? NULL : image->refused_debug_file,
    };

    pthread_mutex_unlock(&image->lock);
    return facts;
}

/* It never changes once it is read, so it needs the lock only until then. */
static const struct symtab *symtab_of(struct image *image)
{
    pthread_mutex_lock(&image->lock);
    read_symbols(image);
    pthread_mutex_unlock(&image->lock);
    return &image->symtab;
}

bool image_function(struct image *image, size_t number, struct function_symbol *function)
{
    if (number < image->go.function_count)
        return go_table_function(&image->go, number, function);
    return symtab_function(symtab_of(image), number - image->go.function_count, function);
}

bool image_find_function(struct image *image, uint64_t address, struct function_symbol *function)
{
    return go_table_find_function(&image->go, address, function) ||
           symtab_find(symtab_of(image), address, function);
}

static void find_places(struct image *image, uint64_t address, struct places *places)
{
    go_table_find(&image->go, address, places);
    if (places->count)
        return;
    read_symbols(image);
    if (image->debug_info)
        debug_info_find(image->debug_info, address, places);
    if (!places->count)
        places->items[places->count++] = (struct place){0};

    /* The symbol's name is the same with and without DWARF, and so in production and in CI. */
    struct function_symbol symbol;

    if (symtab_find(&image->symtab, address, &symbol))
        places->items[0].function = symbol.name;
}

const struct place *image_places(struct image *image, uint64_t address, size_t *count)
{
    pthread_mutex_lock(&image->lock);

    size_t known = image->addresses.count;
    uint32_t number = intern_add(&image->addresses, &address, sizeof(address));

    if (number == known) {
        struct places found;

        find_places(image, address, &found);
        *ARRAY_PUSH(image->places, known, image->place_capacity) = (struct known_places){
            arena_copy(&image->addresses.arena, found.items, found.count * sizeof(*found.items)),
            found.count};
    }

    struct known_places places = image->places[number];

    pthread_mutex_unlock(&image->lock);
    *count = places.count;
    return places.items;
}
