#include "record/symbols/code_digest.h"

#include <stdlib.h>

/* This header came with version 4, whose decoder we call. */
#if __has_include(<Zydis/Disassembler.h>)

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "profile/dataset.h"
#include "record/symbols/ranges.h"
#include "util/buffer.h"

enum { SLOT_SIZE = 8, ADDRESS_BITS = 32 };

struct code_digester {
    struct image *image;
    ZydisDecoder decoder;
    uint64_t fixed_start,
        fixed_end;       /* the addresses of a program that is not position-independent */
    struct ranges slots; /* of the GOT; each value indexes `slot_names` */
    struct strlist slot_names;
};

/* The function whose digest is being taken. */
struct body {
    const struct function_symbol *symbol;
    uint64_t *addresses; /* of its instructions, without padding */
    size_t count, capacity;
    struct buffer text; /* its normal form */
};

static void add_name(struct buffer *out, const char *symbol)
{
    AUTO_FREE char *name =
        function_display_name(&(struct profile_function){symbol, .file = "", .module = ""});

    buffer_add_text(out, name);
}

static void add_slot(struct code_digester *digester, uint64_t address, const char *name)
{
    ranges_add(&digester->slots, address, address + SLOT_SIZE, digester->slot_names.count);
    strlist_add(&digester->slot_names, name);
}

static void add_slot_of_own_function(struct code_digester *digester, uint64_t slot, uint64_t target)
{
    struct function_symbol function;

    if (image_find_function(digester->image, target, &function))
        add_slot(digester, slot, function.name);
}

static void read_relocations(struct code_digester *digester, const char *section_name)
{
    const struct elf_file *file = image_file(digester->image);
    GElf_Shdr header, symbols_header, got = {0}, plt_got = {0};
    Elf_Data *data = elf_getdata(elf_file_section(file, section_name, &header), NULL);
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &symbols_header), NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;

    if (!elf_file_section(file, ".got", &got))
        got.sh_size = 0;
    if (!elf_file_section(file, ".got.plt", &plt_got))
        plt_got.sh_size = 0;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
        int number = (int)GELF_R_SYM(relocation.r_info);
        const char *name = number && symbols && gelf_getsym(symbols, number, &symbol)
                               ? elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name)
                               : NULL;

        if (relocation.r_offset - got.sh_addr >= got.sh_size &&
            relocation.r_offset - plt_got.sh_addr >= plt_got.sh_size)
            continue;
        if (name)
            add_slot(digester, relocation.r_offset, name);
        else
            add_slot_of_own_function(digester, relocation.r_offset, (uint64_t)relocation.r_addend);
    }
}

/* The linker has filled in the GOT of such a program, and left no relocations for its own code. */
static void read_fixed_layout(struct code_digester *digester)
{
    const struct elf_file *file = image_file(digester->image);
    GElf_Phdr segment;
    GElf_Shdr got;
    Elf_Data *slots = elf_rawdata(elf_file_section(file, ".got", &got), NULL);

    digester->fixed_start = UINT64_MAX;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            digester->fixed_start = MIN_OF(digester->fixed_start, segment.p_vaddr);
            digester->fixed_end = MAX_OF(digester->fixed_end, segment.p_vaddr + segment.p_memsz);
        }
    }
    for (size_t at = 0; slots && at + SLOT_SIZE <= slots->d_size; at += SLOT_SIZE) {
        uint64_t target = 0;

        memcpy(&target, (const char *)slots->d_buf + at, SLOT_SIZE);
        add_slot_of_own_function(digester, got.sh_addr + at, target);
    }
}

struct code_digester *code_digester_new(struct image *image)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(image_file(image)->elf, &header) || header.e_machine != EM_X86_64)
        return NULL;

    struct code_digester *digester = xcalloc(1, sizeof(*digester));

    digester->image = image;
    ZydisDecoderInit(&digester->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (header.e_type == ET_EXEC)
        read_fixed_layout(digester);
    read_relocations(digester, ".rela.dyn");
    read_relocations(digester, ".rela.plt");
    ranges_sort(&digester->slots);
    return digester;
}

void code_digester_free(struct code_digester *digester)
{
    if (!digester)
        return;
    ranges_release(&digester->slots);
    strlist_release(&digester->slot_names);
    free(digester);
}

/* What is no instruction, such as a table amid assembly code, is taken a byte at a time. */
static ZydisDecodedInstruction decode(const struct code_digester *digester, uint64_t address)
{
    struct byte_span bytes = image_code_at(digester->image, address);
    ZydisDecodedInstruction instruction;

    if (!bytes.size || ZYAN_FAILED(ZydisDecoderDecodeInstruction(
                           &digester->decoder, NULL, bytes.data, bytes.size, &instruction)))
        return (ZydisDecodedInstruction){.length = 1};
    return instruction;
}

static bool has_relative_displacement(const ZydisDecodedInstruction *instruction)
{
    return instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE && instruction->raw.disp.size;
}

/* The GOT slot through which a PLT entry jumps. Any other address stands for itself. */
static uint64_t follow_plt(const struct code_digester *digester, uint64_t address)
{
    ZydisDecodedInstruction instruction = decode(digester, address);
    uint64_t next = address + instruction.length;

    if (instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
        instruction = decode(digester, next);
        next += instruction.length;
    }
    if (instruction.mnemonic != ZYDIS_MNEMONIC_JMP || !has_relative_displacement(&instruction))
        return address;
    return next + (uint64_t)instruction.raw.disp.value;
}

static size_t count_instructions_before(const struct body *body, uint64_t address)
{
    size_t low = 0;

    for (size_t high = body->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (body->addresses[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_reference(const struct code_digester *digester, struct body *body, uint64_t target)
{
    struct function_symbol function;
    const struct range *slot = NULL;

    if (target >= body->symbol->start && target < body->symbol->end) {
        buffer_printf(&body->text, "#%zu", count_instructions_before(body, target));
    } else if (image_find_function(digester->image, target, &function)) {
        add_name(&body->text, function.name);
        buffer_printf(&body->text, "+%" PRIu64, target - function.start);
    } else if ((slot = ranges_find(&digester->slots, follow_plt(digester, target)))) {
        add_name(&body->text, digester->slot_names.items[slot->value]);
    }
    buffer_add_char(&body->text, '\0');
}

/* A number that only happens to lie among the addresses is hardly ever a function's start. */
static bool add_if_absolute(const struct code_digester *digester, struct body *body, uint64_t value,
                            unsigned bits)
{
    struct function_symbol function;

    if (bits < ADDRESS_BITS || value < digester->fixed_start || value > digester->fixed_end ||
        !digester->fixed_end)
        return false;
    if (image_find_function(digester->image, value, &function) && function.start == value)
        add_reference(digester, body, value);
    return true;
}

static void add_instruction(const struct code_digester *digester, struct body *body,
                            uint64_t address)
{
    ZydisDecodedInstruction instruction = decode(digester, address);
    const ZydisDecodedInstructionRaw *raw = &instruction.raw;
    uint64_t next = address + instruction.length;
    unsigned char bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    bool is_relative = has_relative_displacement(&instruction);

    /* The distance also decides between a jump's short and long forms. */
    if (raw->imm[0].is_relative) {
        buffer_add_text(&body->text, ZydisMnemonicGetString(instruction.mnemonic));
        add_reference(digester, body, next + raw->imm[0].value.u);
        return;
    }
    memcpy(bytes, image_code_at(digester->image, address).data, instruction.length);
    if (is_relative)
        add_reference(digester, body, next + (uint64_t)raw->disp.value);
    /* Thread-local variables lie at offsets from FS. */
    if (is_relative || instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS ||
        add_if_absolute(digester, body, (uint64_t)raw->disp.value, raw->disp.size))
        memset(bytes + raw->disp.offset, 0, raw->disp.size / CHAR_BIT);
    if (add_if_absolute(digester, body, raw->imm[0].value.u, raw->imm[0].size))
        memset(bytes + raw->imm[0].offset, 0, raw->imm[0].size / CHAR_BIT);
    buffer_add(&body->text, bytes, instruction.length);
}

bool code_digester_digest(struct code_digester *digester, const struct function_symbol *function,
                          struct digest *digest)
{
    struct body body = {function};

    if (image_code_at(digester->image, function->start).size < function->end - function->start)
        return false;
    for (uint64_t address = function->start; address < function->end;) {
        ZydisDecodedInstruction instruction = decode(digester, address);

        if (instruction.mnemonic != ZYDIS_MNEMONIC_NOP &&
            instruction.mnemonic != ZYDIS_MNEMONIC_INT3)
            *ARRAY_PUSH(body.addresses, body.count, body.capacity) = address;
        address += instruction.length;
    }
    for (size_t i = 0; i < body.count; i++)
        add_instruction(digester, &body, body.addresses[i]);
    *digest = digest_sha256(buffer_text(&body.text), body.text.length);
    buffer_release(&body.text);
    free(body.addresses);
    return true;
}

#else

#include "util/macros.h"

struct code_digester *code_digester_new(UNUSED struct image *image)
{
    return NULL;
}

void code_digester_free(UNUSED struct code_digester *digester)
{
}

bool code_digester_digest(UNUSED struct code_digester *digester,
                          UNUSED const struct function_symbol *function,
                          UNUSED struct digest *digest)
{
    return false;
}

#endif
