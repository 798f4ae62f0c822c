#include "gate/history/edited_constant.h"

#include <ctype.h>
#include <string.h>

#include "util/text.h"

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The last name before "=", any type after a colon aside; or the one after "#define". */
static const char *find_assigned(const char *line, struct arena *arena)
{
    const char *start = text_after(line + strspn(line, " \t"), "#define");
    size_t end = strcspn(line, ":=["), length = 0;

    if (start) {
        start += strspn(start, " \t");
        while (is_name_char(start[length]))
            length++;
    } else if (strchr(line, '=')) {
        while (end > 0 && !is_name_char(line[end - 1]))
            end--;
        while (length < end && is_name_char(line[end - length - 1]))
            length++;
        start = line + end - length;
    }
    return length ? arena_strndup(arena, start, length) : NULL;
}

static bool has_word(const char *source, struct line_range range, const char *word)
{
    uint32_t line = 1;

    for (const char *at = source; *at && line <= range.last; line += *at++ == '\n')
        if (line >= range.first && (at == source || !is_name_char(at[-1])) &&
            text_starts_with(at, word) && !is_name_char(at[strlen(word)]))
            return true;
    return false;
}

static bool is_in_function(struct file_edits edits, uint32_t line)
{
    for (size_t i = 0; i < edits.function_count; i++)
        if (line >= edits.functions[i].lines.first && line <= edits.functions[i].lines.last)
            return true;
    return false;
}

const char *edited_constant_find(struct change *change, const struct change_file *file,
                                 struct file_edits edits, const struct dataset_function *function,
                                 struct arena *arena)
{
    /* Where the profile names no file, the function can be looked for only in the edited one. */
    const char *path = *function->file ? change_resolve_path(change, function->file) : file->path;
    struct line_range range;

    if (!edits.has_declarations || !path ||
        !change_function_range(change, path, function->name, 0, &range))
        return NULL;
    for (size_t h = 0; h < file->hunk_count; h++) {
        for (size_t i = 0; i < file->hunks[h].line_count; i++) {
            struct change_line line = file->hunks[h].lines[i];
            const char *name = line.kind == '+' && !is_in_function(edits, line.new_line)
                                   ? find_assigned(line.text, arena)
                                   : NULL;

            if (name && has_word(change_source(change, path), range, name))
                return name;
        }
    }
    return NULL;
}
