#include "record/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "record/symbols/ranges.h"
#include "util/file.h"
#include "util/intern.h"
#include "util/text.h"

/* Bounds the descent through a damaged file. */
enum { DEEPEST_SCOPE = 256 };

struct unit {
    Dwarf_Die die;
    Dwarf_Die split; /* where its functions are: the same, or in a .dwo file */
    bool is_indexed;
    struct ranges ranges; /* values index the functions */
};

struct debug_info {
    Dwarf *dwarf;
    struct unit *units;
    size_t unit_count, unit_capacity;
    /* Clang and Go write no .debug_aranges, without which libdw finds no unit by address. */
    struct ranges unit_ranges;
    Dwarf_Die *functions;
    size_t function_count, function_capacity;
    struct intern_table paths;
};

struct position {
    const char *file;
    uint32_t line;
};

static bool add_ranges(struct ranges *ranges, Dwarf_Die *die, uint64_t value)
{
    size_t before = ranges->count;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;

    /* Code that the linker discarded is left at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start)
            ranges_add(ranges, start, end, value);
    return ranges->count > before;
}

struct debug_info *debug_info_new(const struct elf_file *file)
{
    Dwarf *dwarf = elf_file_has_dwarf(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;

    if (!dwarf)
        return NULL;

    struct debug_info *info = xcalloc(1, sizeof(*info));
    struct unit unit = {0};

    info->dwarf = dwarf;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die, &unit.split) == 0;) {
        if (!unit.die.addr || !add_ranges(&info->unit_ranges, &unit.die, info->unit_count))
            continue;
        if (!unit.split.addr)
            unit.split = unit.die;
        *ARRAY_PUSH(info->units, info->unit_count, info->unit_capacity) = unit;
    }
    ranges_sort(&info->unit_ranges);
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->unit_count; i++)
        ranges_release(&info->units[i].ranges);
    free(info->units);
    free(info->functions);
    ranges_release(&info->unit_ranges);
    intern_release(&info->paths);
    dwarf_end(info->dwarf);
    free(info);
}

/* Functions also sit inside namespaces, classes and, as lambdas, other functions. */
static void index_functions(struct debug_info *info, struct unit *unit, Dwarf_Die *parent,
                            int depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram &&
            add_ranges(&unit->ranges, &die, info->function_count))
            *ARRAY_PUSH(info->functions, info->function_count, info->function_capacity) = die;
        index_functions(info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;

    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return (uint32_t)number;
}

/* Equal paths give the same pointer. */
static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *name)
{
    if (!name)
        return NULL;

    const char *folder = text_of(unit, DW_AT_comp_dir);
    bool is_whole = !folder || strcmp(folder, ".") == 0 ||
                    (text_starts_with(name, folder) && name[strlen(folder)] == '/');
    const char *plain = text_after(name, "./");
    AUTO_FREE char *path = is_whole ? xstrdup(name) : path_join(folder, plain ? plain : name);
    uint32_t number = intern_add_text(&info->paths, path);

    return info->paths.keys[number].bytes;
}

/* dwarf_decl_file() takes file 0 for "none", which in DWARF 5 it is not. */
static const char *file_of(struct debug_info *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Half version = 0;
    Dwarf_Die unit;
    Dwarf_Files *files = NULL;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return full_path(info, &unit, dwarf_filesrc(files, index, NULL, NULL));
}

static struct position position_of(struct debug_info *info, struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line = 0;

    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct position){0};
    return (struct position){full_path(info, &unit->die, dwarf_linesrc(row, NULL, NULL)),
                             (uint32_t)line};
}

static struct place place_of(struct debug_info *info, Dwarf_Die *function, struct position at)
{
    const char *name = text_of(function, DW_AT_linkage_name);
    const char *file = file_of(info, function, DW_AT_decl_file);

    if (!name)
        name = text_of(function, DW_AT_MIPS_linkage_name);
    return (struct place){
        .function = name ? name : text_of(function, DW_AT_name),
        .file = file ? file : at.file,
        .start_line = number_of(function, DW_AT_decl_line),
        /* A line of another file, such as an included table, would point at the wrong code. */
        .line = !file || file == at.file ? at.line : 0,
    };
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *call)
{
    Dwarf_Die die;

    if (depth == DEEPEST_SCOPE || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *call = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined_call(&die, address, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

void debug_info_find(struct debug_info *info, uint64_t address, struct places *places)
{
    const struct range *range = ranges_find(&info->unit_ranges, address);

    places->count = 0;
    if (!range)
        return;

    struct unit *unit = &info->units[range->value];
    struct position innermost = position_of(info, unit, address);

    if (!unit->is_indexed) {
        index_functions(info, unit, &unit->split, 0);
        ranges_sort(&unit->ranges);
        unit->is_indexed = true;
    }
    range = ranges_find(&unit->ranges, address);
    if (!range) {
        places->items[places->count++] =
            (struct place){.file = innermost.file, .line = innermost.line};
        return;
    }

    Dwarf_Die function = info->functions[range->value];
    Dwarf_Die call;

    while (places->count + 1 < MOST_INLINED && find_inlined_call(&function, address, 0, &call)) {
        struct position site = {file_of(info, &call, DW_AT_call_file),
                                number_of(&call, DW_AT_call_line)};

        places->items[places->count++] = place_of(info, &function, site);
        function = call;
    }
    places->items[places->count++] = place_of(info, &function, innermost);
}
