/* The layouts are those of Go's runtime/symtab.go and runtime/runtime2.go. */
#include "record/elf/go_table.h"

#include <elf.h>
#include <string.h>

#include "util/macros.h"
#include "util/text.h"

#define GO_120_MAGIC 0xFFFFFFF1U

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, PROGRAM_INLINE_INDEX = 2, DATA_INLINE_TREE = 3 };
/* Words of runtime.moduledata. Later versions put more fields before `rodata, gofunc`. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_RODATA = 39, MODULE_WORDS = 48 };

struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, programs, functions;
};

struct function {
    uint32_t entry, name, arguments, defer_return;
    uint32_t frame_sizes, files, lines; /* programs */
    uint32_t program_count, unit, start_line;
    uint8_t kind, flags, padding, data_count;
};

struct inlined_call {
    uint32_t kind, name, parent_offset, start_line;
};

/* A function, and a place in it. */
struct cursor {
    struct function function;
    uint64_t number;
    uint64_t extras; /* offset of its further programs and data */
    uint64_t offset; /* from its entry */
};

static struct byte_span span_from(struct byte_span span, uint64_t offset)
{
    if (offset >= span.size)
        return (struct byte_span){0};
    return (struct byte_span){span.data + offset, span.size - offset};
}

static bool span_read(struct byte_span span, uint64_t offset, void *out, size_t size)
{
    span = span_from(span, offset);
    if (!span.data || span.size < size)
        return false;
    memcpy(out, span.data, size);
    return true;
}

static uint32_t span_word(struct byte_span span, uint64_t offset)
{
    uint32_t word = UINT32_MAX;

    span_read(span, offset, &word, sizeof(word));
    return word;
}

static const char *span_text(struct byte_span span, uint64_t offset)
{
    span = span_from(span, offset);
    return span.data && memchr(span.data, 0, span.size) ? (const char *)span.data : NULL;
}

static bool read_section(struct byte_span file, size_t index, Elf64_Shdr *section)
{
    Elf64_Ehdr elf;

    return span_read(file, 0, &elf, sizeof(elf)) && index < elf.e_shnum &&
           span_read(span_from(file, elf.e_shoff), index * sizeof(*section), section,
                     sizeof(*section));
}

static struct byte_span section_bytes(struct byte_span file, const Elf64_Shdr *section)
{
    struct byte_span bytes = span_from(file, section->sh_offset);

    bytes.size = section->sh_type == SHT_NOBITS ? 0 : MIN_OF(bytes.size, section->sh_size);
    return bytes;
}

static bool find_section(struct byte_span file, const char *ending, Elf64_Shdr *section)
{
    Elf64_Ehdr elf;
    Elf64_Shdr names;

    if (!span_read(file, 0, &elf, sizeof(elf)) || elf.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_section(file, elf.e_shstrndx, &names))
        return false;
    for (size_t i = 0; read_section(file, i, section); i++) {
        const char *name = span_text(section_bytes(file, &names), section->sh_name);

        if (name && text_ends_with(name, ending))
            return true;
    }
    return false;
}

static struct byte_span bytes_at(struct byte_span file, uint64_t address)
{
    Elf64_Shdr section;

    for (size_t i = 0; read_section(file, i, &section); i++)
        if (section.sh_addr && address - section.sh_addr < section.sh_size)
            return span_from(section_bytes(file, &section), address - section.sh_addr);
    return (struct byte_span){0};
}

/* The module record has no symbol in a stripped file, but begins with two known pointers. */
static bool find_module(struct byte_span file, uint64_t table, uint64_t names, uint64_t *module)
{
    const uint64_t start[] = {table, [MODULE_NAMES] = names};
    Elf64_Shdr section;

    for (size_t i = 0; read_section(file, i, &section); i++) {
        struct byte_span bytes = section_bytes(file, &section);
        const unsigned char *found = section.sh_flags & SHF_WRITE && bytes.size
                                         ? memmem(bytes.data, bytes.size, start, sizeof(start))
                                         : NULL;

        if (found)
            return span_read(bytes, (uint64_t)(found - bytes.data), module,
                             MODULE_WORDS * sizeof(*module));
    }
    return false;
}

static struct byte_span find_function_data(struct byte_span file, const uint64_t *module)
{
    Elf64_Shdr rodata;

    if (!find_section(file, ".rodata", &rodata))
        return (struct byte_span){0};
    for (size_t i = MODULE_RODATA; i + 1 < MODULE_WORDS; i++)
        if (module[i] - rodata.sh_addr < rodata.sh_size && module[i + 1] > module[i])
            return bytes_at(file, module[i + 1]);
    return (struct byte_span){0};
}

void go_table_init(struct go_table *table, struct byte_span file)
{
    Elf64_Shdr section;
    struct header header;
    uint64_t module[MODULE_WORDS];

    *table = (struct go_table){0};
    if (!find_section(file, ".gopclntab", &section))
        return;

    struct byte_span bytes = section_bytes(file, &section);

    if (!span_read(bytes, 0, &header, sizeof(header)) || header.magic != GO_120_MAGIC ||
        header.pointer_size != sizeof(uint64_t) || header.function_count > bytes.size)
        return;
    *table = (struct go_table){
        .names = span_from(bytes, header.names),
        .units = span_from(bytes, header.units),
        .files = span_from(bytes, header.files),
        .programs = span_from(bytes, header.programs),
        .functions = span_from(bytes, header.functions),
        .function_count = header.function_count,
        .text_start = header.text_start,
        .instruction_size = header.instruction_size,
    };
    if (find_module(file, section.sh_addr, section.sh_addr + header.names, module)) {
        table->text_start = module[MODULE_TEXT];
        table->function_data = find_function_data(file, module);
    } else if (!table->text_start) {
        table->function_count = 0;
    }
}

/* The index holds pairs of entry and record offset, and closes with the end of the text. */
static bool seek(const struct go_table *table, uint64_t address, struct cursor *cursor)
{
    const uint64_t pair = 2 * sizeof(uint32_t);
    uint64_t offset = address - table->text_start;
    uint64_t low = 0;

    if (!table->function_count || offset < span_word(table->functions, 0) ||
        offset >= span_word(table->functions, table->function_count * pair))
        return false;
    for (uint64_t high = table->function_count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;

        if (span_word(table->functions, middle * pair) <= offset)
            low = middle;
        else
            high = middle;
    }

    uint64_t record = span_word(table->functions, low * pair + sizeof(uint32_t));

    if (!span_read(table->functions, record, &cursor->function, sizeof(cursor->function)))
        return false;
    cursor->number = low;
    cursor->extras = record + sizeof(cursor->function);
    cursor->offset = offset - cursor->function.entry;
    return true;
}

static uint32_t take_varint(struct byte_span *bytes)
{
    uint32_t value = 0;

    for (unsigned shift = 0; bytes->size && shift < 32; shift += 7) {
        unsigned byte = *bytes->data;

        *bytes = span_from(*bytes, 1);
        value |= (byte & 0x7FU) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* A program is a run of steps, each a change of the value and a length of code. -1: no value. */
static int32_t find_step(const struct go_table *table, uint32_t program, uint64_t offset,
                         uint64_t *end)
{
    struct byte_span bytes = span_from(table->programs, program);
    uint32_t value = UINT32_MAX;

    *end = 0;
    for (bool is_first = true; program && bytes.size; is_first = false) {
        uint32_t zigzag = take_varint(&bytes);

        if (!zigzag && !is_first)
            break;
        value += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
        *end += (uint64_t)take_varint(&bytes) * table->instruction_size;
        if (offset < *end)
            return (int32_t)value;
    }
    return -1;
}

static int32_t run_program(const struct go_table *table, uint32_t program, uint64_t offset)
{
    uint64_t end = 0;

    return find_step(table, program, offset, &end);
}

static uint32_t extra(const struct go_table *table, const struct cursor *at, uint64_t index)
{
    return span_word(table->functions, at->extras + index * sizeof(uint32_t));
}

static bool find_inlined_call(const struct go_table *table, const struct cursor *at,
                              struct inlined_call *call)
{
    if (at->function.program_count <= PROGRAM_INLINE_INDEX ||
        at->function.data_count <= DATA_INLINE_TREE)
        return false;

    int32_t index = run_program(table, extra(table, at, PROGRAM_INLINE_INDEX), at->offset);
    uint64_t tree = extra(table, at, (uint64_t)at->function.program_count + DATA_INLINE_TREE);

    return index >= 0 && span_read(table->function_data, tree + (uint64_t)index * sizeof(*call),
                                   call, sizeof(*call));
}

static struct place place_at(const struct go_table *table, const struct cursor *at, uint32_t name,
                             uint32_t start_line)
{
    int32_t file = run_program(table, at->function.files, at->offset);
    int32_t line = run_program(table, at->function.lines, at->offset);
    uint64_t slot = ((uint64_t)at->function.unit + (uint32_t)file) * sizeof(uint32_t);

    return (struct place){
        .function = span_text(table->names, name),
        .file = span_text(table->files, span_word(table->units, slot)),
        .start_line = start_line,
        .line = (uint32_t)MAX_OF(line, 0),
    };
}

void go_table_find(const struct go_table *table, uint64_t address, struct places *places)
{
    struct place inner[MOST_INLINED - 1];
    size_t count = 0;
    struct inlined_call call;
    struct cursor at;

    places->count = 0;
    if (!seek(table, address, &at))
        return;
    while (count < ARRAY_LEN(inner) && find_inlined_call(table, &at, &call)) {
        inner[count++] = place_at(table, &at, call.name, call.start_line);
        at.offset = call.parent_offset;
    }
    places->items[places->count++] = place_at(table, &at, at.function.name, at.function.start_line);
    while (count)
        places->items[places->count++] = inner[--count];
}

bool go_table_find_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
    struct cursor at;
    uint64_t end = 0;

    if (!seek(table, address, &at))
        return false;
    *frame = (struct go_frame){
        .size = find_step(table, at.function.frame_sizes, at.offset, &end),
        .is_outermost = at.function.flags & FLAG_TOP_FRAME,
        .switches_stacks = at.function.flags & FLAG_WRITES_SP,
    };
    frame->end = address - at.offset + end;
    return frame->size >= 0;
}

bool go_table_function(const struct go_table *table, uint64_t number,
                       struct function_symbol *function)
{
    struct {
        uint32_t entry, record, next_entry;
    } index;
    struct function record;

    if (number >= table->function_count ||
        !span_read(table->functions, number * 2 * sizeof(uint32_t), &index, sizeof(index)) ||
        !span_read(table->functions, index.record, &record, sizeof(record)))
        return false;
    *function = (struct function_symbol){span_text(table->names, record.name),
                                         table->text_start + index.entry,
                                         table->text_start + index.next_entry};
    return true;
}

bool go_table_find_function(const struct go_table *table, uint64_t address,
                            struct function_symbol *function)
{
    struct cursor at;

    return seek(table, address, &at) && go_table_function(table, at.number, function) &&
           function->name;
}
