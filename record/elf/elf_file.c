#include "record/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

bool elf_file_adopt(struct elf_file *file, int fd)
{
    *file = (struct elf_file){0};
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        close(fd);
        return false;
    }
    *file = (struct elf_file){elf, fd};
    return true;
}

void elf_file_close(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_end(file->elf);
    close(file->fd);
    *file = (struct elf_file){0};
}

int elf_file_open_regular(const char *path)
{
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
    struct build_id id = {0};
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

    for (ssize_t i = 0; i < size && i < LONGEST_BUILD_ID; i++)
        snprintf(&id.hex[2 * i], sizeof("ff"), "%02x", ((const unsigned char *)bytes)[i]);
    return id;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names = 0;

    if (!file->elf || elf_getshdrstrndx(file->elf, &names) < 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            text_equal(elf_strptr(file->elf, names, header->sh_name), name))
            return section;
    return NULL;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;

    return elf_file_section(file, name, &header) != NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
    return elf_file_has_section(file, ".debug_info") || elf_file_has_section(file, ".zdebug_info");
}
