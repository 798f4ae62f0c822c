#include "record/symbols/cache.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"
#include "util/intern.h"
#include "util/text.h"

struct symbol_cache {
    pthread_mutex_t lock;
    struct intern_table versions; /* of files */
    struct image **images;        /* by version */
    size_t capacity;
    struct image *vdso;
};

struct symbol_cache *symbol_cache_new(void)
{
    struct symbol_cache *cache = xcalloc(1, sizeof(*cache));

    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void symbol_cache_free(struct symbol_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->versions.count; i++)
        image_free(cache->images[i]);
    image_free(cache->vdso);
    free(cache->images);
    intern_release(&cache->versions);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* The kernel gives every 64-bit process the same one, so ours will do. */
static struct image *open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    struct elf_file file;

    if (fd < 0)
        return NULL;
    if (fd_write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0) {
        close(fd);
        return NULL;
    }
    return elf_file_adopt(&file, fd) ? image_new(file, "", "[vdso]") : NULL;
}

static bool lies_on(const char *path, unsigned long system_type)
{
    struct statfs system;

    return statfs(path, &system) == 0 && (unsigned long)system.f_type == system_type;
}

/*
 * Each container's file system numbers its inodes anew, so the device must match too. Two kinds
 * show one device in a mapping and another to stat.
 */
static bool is_mapped_file(const char *path, const struct mapped_code *code, struct stat *status)
{
    return stat(path, status) == 0 && status->st_ino == code->inode &&
           (!code->device || status->st_dev == code->device ||
            lies_on(path, OVERLAYFS_SUPER_MAGIC) || lies_on(path, BTRFS_SUPER_MAGIC));
}

/* The caller frees the result. NULL if no path leads to the mapped file. */
static char *find_file(pid_t pid, const struct mapped_code *code, struct stat *status)
{
    AUTO_STRLIST paths = {0};

    strlist_addf(&paths, "/proc/%d/root%s", pid, code->path);
    strlist_add(&paths, code->path);
    strlist_addf(&paths, "/proc/%d/exe", pid);
    strlist_addf(&paths, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, code->start, code->end);
    for (size_t i = 0; i < paths.count; i++)
        if (is_mapped_file(paths.items[i], code, status))
            return xstrdup(paths.items[i]);
    /* Before Linux 6.8, an overlay's files may also show another inode to stat. */
    if (stat(paths.items[0], status) == 0 &&
        (status->st_ino == code->inode || lies_on(paths.items[0], OVERLAYFS_SUPER_MAGIC)))
        return xstrdup(paths.items[0]);
    return NULL;
}

static struct image *open_file(struct symbol_cache *cache, pid_t pid, const char *path,
                               const struct stat *status, const struct mapped_code *code)
{
    const uint64_t version[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                                (uint64_t)status->st_mtim.tv_sec,
                                (uint64_t)status->st_mtim.tv_nsec};
    uint32_t number = intern_find(&cache->versions, version, sizeof(version));

    if (number != INTERN_ABSENT)
        return cache->images[number];

    AUTO_FREE char *root = xasprintf("/proc/%d/root", pid);
    struct elf_file file;

    if (!elf_file_adopt(&file, elf_file_open_regular(path)))
        return NULL;
    number = intern_add(&cache->versions, version, sizeof(version));
    cache->images =
        array_reserve(cache->images, &cache->capacity, number + 1, sizeof(struct image *));
    cache->images[number] = image_new(file, root, code->path);
    return cache->images[number];
}

struct image *symbol_cache_open(struct symbol_cache *cache, pid_t pid,
                                const struct mapped_code *code)
{
    struct image *image = NULL;

    pthread_mutex_lock(&cache->lock);
    if (text_equal(code->path, "[vdso]")) {
        if (!cache->vdso)
            cache->vdso = open_vdso();
        image = cache->vdso;
    } else if (code->inode) {
        struct stat status;
        AUTO_FREE char *path = find_file(pid, code, &status);

        image = path ? open_file(cache, pid, path, &status, code) : NULL;
    }
    pthread_mutex_unlock(&cache->lock);
    return image;
}

struct image *symbol_cache_open_through(struct symbol_cache *cache, pid_t other,
                                        const struct mapped_code *code)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/root%s", other, code->path);
    struct stat status;

    if (!is_mapped_file(path, code, &status))
        return NULL;
    pthread_mutex_lock(&cache->lock);

    struct image *image = open_file(cache, other, path, &status, code);

    pthread_mutex_unlock(&cache->lock);
    return image;
}

struct image *symbol_cache_find(struct symbol_cache *cache, const char *path, const char *build_id)
{
    struct image *with_path = NULL;
    struct image *with_both = NULL;
    size_t count = 0;

    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < cache->versions.count; i++) {
        if (!text_equal(image_path(cache->images[i]), path))
            continue;
        count++;
        with_path = cache->images[i];
        if (text_equal(image_build_id(with_path), build_id))
            with_both = with_path;
    }
    pthread_mutex_unlock(&cache->lock);
    return count == 1 ? with_path : with_both;
}

struct image *symbol_cache_image(struct symbol_cache *cache, size_t number)
{
    pthread_mutex_lock(&cache->lock);

    struct image *image = number < cache->versions.count ? cache->images[number] : NULL;

    pthread_mutex_unlock(&cache->lock);
    return image;
}
