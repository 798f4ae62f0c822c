#include "record/symbols/symtab.h"

#include <stdlib.h>
#include <string.h>

struct symbol {
    const char *name;
    uint64_t start;
    uint64_t size;
    uint64_t section_end;
    bool is_local;
};

static void add_symbol(struct symtab *table, Elf *elf, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr section;

    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol->st_shndx == SHN_UNDEF || !name ||
        !*name || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
        return;

    const char *version = strchr(name, '@');

    *ARRAY_PUSH(table->symbols, table->count, table->capacity) = (struct symbol){
        .name = version ? arena_strndup(&table->arena, name, (size_t)(version - name)) : name,
        .start = symbol->st_value,
        .size = symbol->st_size,
        .section_end = section.sh_addr + section.sh_size,
        .is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
    };
}

static bool add_section(struct symtab *table, const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Scn *section = elf_file_section(file, name, &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        add_symbol(table, file->elf, &symbol,
                   elf_strptr(file->elf, header.sh_link, symbol.st_name));
    return data != NULL;
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* By address, and the best of several names last. Exported names exist without debug files too. */
static int by_start_then_merit(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    int order = compare(a->start, b->start);

    if (!order)
        order = compare(b->is_local, a->is_local);
    if (!order)
        order = compare(strspn(b->name, "_"), strspn(a->name, "_"));
    if (!order)
        order = compare(strlen(b->name), strlen(a->name));
    return order ? order : strcmp(b->name, a->name);
}

/* Assembly often gives no size. In a full table such a function runs up to the next one. */
static uint64_t symbol_end(const struct symtab *table, size_t index, bool is_full)
{
    const struct symbol *symbol = &table->symbols[index];

    if (symbol->size || !is_full)
        return symbol->start + symbol->size;
    if (index + 1 == table->count)
        return symbol->section_end;
    return MIN_OF(symbol[1].start, symbol->section_end);
}

void symtab_init(struct symtab *table, const struct elf_file *binary, const struct elf_file *debug)
{
    bool is_full = add_section(table, binary, ".symtab") || add_section(table, debug, ".symtab");

    add_section(table, binary, ".dynsym");
    if (table->count)
        qsort(table->symbols, table->count, sizeof(*table->symbols), by_start_then_merit);
    for (size_t i = 0; i < table->count; i++)
        ranges_add(&table->ranges, table->symbols[i].start, symbol_end(table, i, is_full), i);
    ranges_sort(&table->ranges);
}

bool symtab_function(const struct symtab *table, size_t number, struct function_symbol *function)
{
    if (number >= table->ranges.count)
        return false;

    const struct range *range = &table->ranges.items[number];

    *function =
        (struct function_symbol){table->symbols[range->value].name, range->start, range->end};
    return true;
}

bool symtab_find(const struct symtab *table, uint64_t address, struct function_symbol *function)
{
    const struct range *range = ranges_find(&table->ranges, address);

    return range && symtab_function(table, (size_t)(range - table->ranges.items), function);
}

void symtab_release(struct symtab *table)
{
    free(table->symbols);
    ranges_release(&table->ranges);
    arena_release(&table->arena);
    *table = (struct symtab){0};
}
