#include "record/symbols/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "util/file.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static bool belongs_to(const struct elf_file *debug, const struct elf_file *binary)
{
    struct build_id wanted = elf_file_build_id(binary);
    GElf_Word checksum = 0;
    size_t size = 0;

    if (*wanted.hex)
        return strcmp(elf_file_build_id(debug).hex, wanted.hex) == 0;

    const char *bytes = elf_rawfile(debug->elf, &size);

    return bytes && dwelf_elf_gnu_debuglink(binary->elf, &checksum) &&
           crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

/* The places that GDB searches. */
static void add_candidates(struct strlist *paths, const struct elf_file *binary, const char *root,
                           const char *path)
{
    struct build_id id = elf_file_build_id(binary);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    AUTO_FREE char *folder = path_folder(path);

    if (*id.hex)
        strlist_addf(paths, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, id.hex, id.hex + 2);
    if (!link || strchr(link, '/'))
        return;
    if (strcmp(link, path_name(path)) != 0)
        strlist_addf(paths, "%s%s/%s", root, folder, link);
    strlist_addf(paths, "%s%s/.debug/%s", root, folder, link);
    strlist_addf(paths, "%s" DEBUG_FOLDER "%s/%s", root, folder, link);
}

bool debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *root,
                     const char *path, char **refused)
{
    AUTO_STRLIST paths = {0};

    add_candidates(&paths, binary, root, path);
    if (*root)
        add_candidates(&paths, binary, "", path);
    for (size_t i = 0; i < paths.count; i++) {
        if (!elf_file_adopt(debug, elf_file_open_regular(paths.items[i])))
            continue;
        if (belongs_to(debug, binary))
            return true;
        elf_file_close(debug);
        free(*refused);
        *refused = xstrdup(paths.items[i]);
    }
    return false;
}

/* Loaded on demand: it brings a second HTTP and TLS stack that most runs never need. */
static int ask_debuginfod(const char *build_id)
{
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    int fd = -1;

    if (!library)
        return -1;

    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && find && end ? begin() : NULL;

    if (client) {
        fd = find(client, build_id, 0, NULL);
        end(client);
    }
    dlclose(library);
    return fd;
}

bool debug_file_download(struct elf_file *debug, const struct elf_file *binary)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    struct build_id id = elf_file_build_id(binary);

    if (!servers || !*servers || !*id.hex || !elf_file_adopt(debug, ask_debuginfod(id.hex)))
        return false;
    if (!belongs_to(debug, binary))
        elf_file_close(debug);
    return debug->elf != NULL;
}
