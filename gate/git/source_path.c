#include "gate/git/source_path.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* A path through one of these is not the project's, unless the tracked path has that part too. */
static const char *const foreign_parts[] = {
    "/usr/include/",   "/usr/lib/",       "/usr/local/lib/", "/usr/local/go/", "/usr/share/",
    "/site-packages/", "/dist-packages/", "/lib/python",     "/node_modules/", "/pkg/mod/",
    "/.cargo/",        "/rustc/",         "/sysdeps/",       "/node:",         "/vendor/",
};

/* Go's standard library lies in any GOROOT, or with -trimpath in none. */
static const char *const go_library_folders[] = {
    "bufio/",   "bytes/",   "compress/", "context/", "crypto/", "database/", "encoding/",
    "fmt/",     "hash/",    "html/",     "io/",      "log/",    "math/",     "net/",
    "os/",      "reflect/", "regexp/",   "runtime/", "slices/", "sort/",     "strconv/",
    "strings/", "sync/",    "syscall/",  "text/",    "time/",   "unicode/",
};

/* With a slash in front, and without "." and ".." parts. */
static char *normalize(const char *path)
{
    AUTO_BUFFER out = {0};

    for (const char *at = path; *at;) {
        size_t length = strcspn(at, "/\\");
        const char *last = strrchr(buffer_text(&out), '/');

        if (length == 2 && text_starts_with(at, "..")) {
            if (last)
                buffer_set_length(&out, (size_t)(last - out.data));
        } else if (length && !(length == 1 && *at == '.')) {
            buffer_printf(&out, "/%.*s", (int)length, at);
        }
        at += length + (at[length] != '\0');
    }
    return buffer_detach(&out);
}

/* The length of the whole parts that both end in. `path` starts with a slash. */
static size_t shared_tail(const char *path, size_t path_length, const char *tracked)
{
    size_t tracked_length = strlen(tracked);
    size_t shared = 0;

    for (size_t i = 1; i <= path_length && i <= tracked_length + 1; i++) {
        char theirs = (char)(i <= tracked_length ? tracked[tracked_length - i] : '/');

        if (path[path_length - i] != theirs)
            break;
        shared = theirs == '/' ? i : shared;
    }
    return shared;
}

static bool is_foreign(const char *path, const char *tail)
{
    const char *root = strstr(path, "/go/src/");
    const char *package = root ? root + strlen("/go/src/") : path + 1;

    for (size_t i = 0; i < ARRAY_LEN(foreign_parts); i++)
        if (strstr(path, foreign_parts[i]) && !strstr(tail, foreign_parts[i]))
            return true;
    for (size_t i = 0; text_ends_with(path, ".go") && i < ARRAY_LEN(go_library_folders); i++)
        if (text_starts_with(package, go_library_folders[i]))
            return tail >= package;
    return false;
}

const char *source_path_match(const struct strlist *tracked, const char *profile_path)
{
    AUTO_FREE char *path = normalize(profile_path);
    size_t length = strlen(path);
    const char *best = NULL;
    size_t best_score = 0;
    size_t best_shared = 0;

    for (size_t i = 0; i < tracked->count; i++) {
        size_t shared = shared_tail(path, length, tracked->items[i]);
        /* Among equal tails, the one that is a whole tracked path. */
        size_t score = 2 * shared + (shared == strlen(tracked->items[i]) + 1);

        if (score > best_score) {
            best = tracked->items[i];
            best_score = score;
            best_shared = shared;
        } else if (score == best_score) {
            best = NULL;
        }
    }
    return best && !is_foreign(path, path + length - best_shared) ? best : NULL;
}
