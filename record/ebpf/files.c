#include "record/ebpf/files.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "record/ebpf/tables.h"
#include "record/sampler/kernel.h"
#include "util/alloc.h"
#include "util/buffer.h"
#include "util/file.h"

/* A file whose process had ended may be found through the next process that maps it. */
enum { MOST_ATTEMPTS = 16 };
/* The binary and its debug file, and a copy of each for unwinding. */
enum { DESCRIPTORS_PER_FILE = 4 };

struct entry {
    struct ebpf_file file;
    struct file_key key;
    uint32_t number;
    int attempts;
};

struct ebpf_files {
    const struct ebpf_program *program;
    struct symbol_cache *symbols;
    struct ebpf_tables tables;
    struct intern_table numbers;
    struct entry *entries; /* in the order of `numbers` */
    size_t capacity;
    uint32_t *due; /* entries that await their table */
    size_t due_count, due_capacity;
    uint64_t left_out;
};

static struct entry *entry_of(struct ebpf_files *files, uint32_t number, const struct file_key *key)
{
    size_t known = files->numbers.count;
    uint32_t index = intern_add(&files->numbers, &number, sizeof(number));

    if (index == known) {
        *ARRAY_PUSH(files->entries, known, files->capacity) =
            (struct entry){.key = *key, .number = number};
        kernel_allow_open_files(DESCRIPTORS_PER_FILE * known);
    }
    return &files->entries[index];
}

static void set_image(struct ebpf_files *files, struct entry *entry, const char *path,
                      struct image *image)
{
    free(entry->file.path);
    entry->file = (struct ebpf_file){xstrdup(path), image};
    if (image)
        *ARRAY_PUSH(files->due, files->due_count, files->due_capacity) =
            (uint32_t)(entry - files->entries);
}

static void answer(struct ebpf_files *files, const struct entry *entry, struct known_file known)
{
    known.number = entry->number;
    if (bpf_map_update_elem(files->program->files, &entry->key, &known, BPF_ANY) < 0)
        files->left_out++;
}

bool ebpf_files_make_table(struct ebpf_files *files)
{
    if (!files->due_count)
        return false;

    const struct entry *entry = &files->entries[files->due[--files->due_count]];
    struct known_file known = {0};

    files->left_out += !ebpf_tables_add(&files->tables, entry->file.image, &known);
    answer(files, entry, known);
    return true;
}

struct ebpf_files *ebpf_files_new(const struct ebpf_program *program, struct symbol_cache *symbols)
{
    struct ebpf_files *files = xcalloc(1, sizeof(*files));
    struct mapped_code vdso = {.path = "[vdso]"};
    struct entry *entry = entry_of(files, FILE_VDSO, &(struct file_key){0});

    files->program = program;
    files->symbols = symbols;
    ebpf_tables_init(&files->tables, program);
    set_image(files, entry, vdso.path, symbol_cache_open(symbols, 0, &vdso));
    if (!ebpf_files_make_table(files))
        answer(files, entry, (struct known_file){.state = FILE_HAS_NO_TABLE});
    return files;
}

void ebpf_files_free(struct ebpf_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < files->numbers.count; i++)
        free(files->entries[i].file.path);
    ebpf_tables_release(&files->tables);
    intern_release(&files->numbers);
    free(files->entries);
    free(files->due);
    free(files);
}

/* Asks the kernel which file our own mapping of the image shows. Gives an unused number. */
static uint32_t identify(const struct ebpf_files *files, const struct image *image,
                         struct file_key *key)
{
    const char *bytes = elf_rawfile(image_file(image)->elf, NULL);
    uint32_t number = ebpf_program_run(files->program, "identify_file", (uintptr_t)bytes, 0, 0);

    *key = ebpf_program_state(files->program).identified;
    return number;
}

static bool has_key(const struct ebpf_files *files, const struct image *image,
                    const struct file_key *wanted)
{
    struct file_key key;

    return image && identify(files, image, &key) && memcmp(&key, wanted, sizeof(key)) == 0;
}

static void join_path(const struct file_record *record, struct buffer *path)
{
    for (size_t i = MIN_OF(record->name_count, MOST_PATH_NAMES); i-- > 0;)
        if (*record->names[i])
            buffer_printf(path, "/%.*s", NAME_SIZE, record->names[i]);
}

void ebpf_files_take(struct ebpf_files *files, const struct file_record *record)
{
    struct entry *entry = entry_of(files, record->number, &record->key);
    AUTO_BUFFER path = {0};

    if (entry->file.image)
        return;
    join_path(record, &path);

    struct mapped_code code = {.start = record->start,
                               .end = record->end,
                               .inode = record->key.inode,
                               .path = buffer_text(&path)};
    struct image *image = symbol_cache_open(files->symbols, (pid_t)record->pid, &code);

    if (!has_key(files, image, &record->key))
        image = symbol_cache_open_through(files->symbols, (pid_t)record->parent, &code);
    if (!has_key(files, image, &record->key))
        image = NULL;
    set_image(files, entry, code.path, image);
    if (image)
        return;
    entry->file.is_generated = mapped_code_is_generated(&code);
    answer(files, entry,
           (struct known_file){.state = entry->file.is_generated            ? FILE_IS_GENERATED
                                        : ++entry->attempts < MOST_ATTEMPTS ? FILE_NEW
                                                                            : FILE_HAS_NO_TABLE});
}

static void prepare(struct ebpf_files *files, const char *path, struct image *image)
{
    struct file_key key;
    struct known_file known = {identify(files, image, &key), FILE_ANNOUNCED};

    /* One that the kernel has met already is announced in the usual way. */
    if (!known.number || image_is_overwritten(image) ||
        bpf_map_update_elem(files->program->files, &key, &known, BPF_NOEXIST) < 0)
        return;
    set_image(files, entry_of(files, known.number, &key), path, image);
    ebpf_files_make_table(files);
}

void ebpf_files_prepare_process(struct ebpf_files *files, pid_t pid)
{
    struct code_map *code = code_map_new(files->symbols);

    code_map_read_process(code, pid);
    for (uint32_t i = 0; i < code_map_module_count(code); i++) {
        const struct module *module = code_map_module(code, i);

        if (module->image && *module->path == '/')
            prepare(files, module->path, module->image);
    }
    code_map_free(code);
}

static int open_if_c_library(struct dl_phdr_info *library, UNUSED size_t size, void *code)
{
    AUTO_FREE char *path = path_absolute(library->dlpi_name);

    if (path_is_c_library(path))
        code_map_add_file(code, path);
    return 0;
}

void ebpf_files_prepare_command(struct ebpf_files *files)
{
    struct code_map *code = code_map_new(files->symbols);
    struct image *image = NULL;

    dl_iterate_phdr(open_if_c_library, code);
    code_map_free(code);
    for (size_t i = 0; (image = symbol_cache_image(files->symbols, i)); i++)
        prepare(files, image_path(image), image);
}

const struct ebpf_file *ebpf_files_find(const struct ebpf_files *files, uint32_t number)
{
    uint32_t index = intern_find(&files->numbers, &number, sizeof(number));

    return index == INTERN_ABSENT ? NULL : &files->entries[index].file;
}

uint64_t ebpf_files_left_out(const struct ebpf_files *files)
{
    return files->left_out;
}
