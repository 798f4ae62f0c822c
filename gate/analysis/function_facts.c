#include "gate/analysis/function_facts.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/function_range.h"
#include "gate/git/source_path.h"
#include "profile/identity/origin.h"
#include "util/file.h"
#include "util/intern.h"
#include "util/text.h"

/* A compiler may start a function at its return type, its attributes or its first decorator. */
enum { HEADING_LINES = 30 };

/* What a profile's file is to the repository. */
struct source {
    bool is_known;
    bool is_inside;
    bool is_dependency;
    const struct edited_file *edit; /* or NULL */
};

struct classifier {
    const struct change_record *record;
    struct strlist known_paths;  /* tracked or edited */
    struct intern_table stems;   /* their names without an ending, which classes go by */
    uint32_t *last_with_stem;    /* by stem: a path's number, from 1 */
    uint32_t *earlier_with_stem; /* by path: likewise, or 0 */
    struct intern_table files;
    struct source *sources; /* by the number of a file */
};

static const struct edited_file *find_edit(const struct change_record *record, const char *path)
{
    for (size_t i = 0; path && i < record->edit_count; i++)
        if (text_equal(record->edits[i].path, record->has_edits ? path : path_name(path)))
            return &record->edits[i];
    return NULL;
}

static struct source locate(const struct classifier *classifier, const char *file)
{
    AUTO_FREE char *normal = path_normalize(file);
    const char *inside = change_record_below_root(classifier->record, normal);
    /* A container or a compiler's flag gives the tree another place, or none. */
    const char *path = inside ? inside : source_path_match(&classifier->known_paths, normal);

    return (struct source){
        .is_known = true,
        .is_inside = path != NULL,
        .is_dependency = path && path_is_in_dependency_folder(path),
        .edit = find_edit(classifier->record, path),
    };
}

static void index_stems(struct classifier *classifier)
{
    size_t count = classifier->known_paths.count;

    classifier->last_with_stem = xcalloc(count, sizeof(uint32_t));
    classifier->earlier_with_stem = xcalloc(count, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        const char *name = path_name(classifier->known_paths.items[i]);
        uint32_t stem = intern_add(&classifier->stems, name, strcspn(name, "."));

        classifier->earlier_with_stem[i] = classifier->last_with_stem[stem];
        classifier->last_with_stem[stem] = i + 1;
    }
}

/* The JVM's frames have no file, but "com.acme.Cart$Line.price" is in com/acme/Cart.*. */
static const char *find_class_file(const struct classifier *classifier, const char *name)
{
    const char *method = strrchr(name, '.');

    if (!method)
        return NULL;

    AUTO_FREE char *stem = xstrndup(name, MIN_OF(strcspn(name, "$"), (size_t)(method - name)));

    if (text_ends_with(stem, "Kt"))
        stem[strlen(stem) - strlen("Kt")] = '\0';
    for (char *at = stem; (at = strchr(at, '.'));)
        *at = '/';

    uint32_t known = intern_find_text(&classifier->stems, path_name(stem));
    size_t length = strlen(stem);

    for (uint32_t i = known == INTERN_ABSENT ? 0 : classifier->last_with_stem[known]; i;
         i = classifier->earlier_with_stem[i - 1]) {
        const char *path = classifier->known_paths.items[i - 1], *end = strrchr(path, '.');

        if (end && (size_t)(end - path) >= length && text_starts_with(end - length, stem) &&
            (end - length == path || *(end - length - 1) == '/'))
            return path;
    }
    return NULL;
}

static struct source source_of(struct classifier *classifier, const char *file)
{
    struct source *source = &classifier->sources[intern_add_text(&classifier->files, file)];

    if (!source->is_known)
        *source = locate(classifier, file);
    return *source;
}

static bool is_same_function(const struct source_function *edited, const char *name,
                             uint32_t start_line)
{
    if (!*edited->name)
        return start_line && start_line == edited->lines.first;
    return text_equal(edited->name, name) &&
           (!start_line || (start_line + HEADING_LINES >= edited->lines.first &&
                            start_line <= edited->lines.last));
}

static bool edits_function(const struct edited_file *edit, const char *name, uint32_t start_line)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < edit->function_count[side]; i++)
            if (is_same_function(&edit->functions[side][i], name, start_line))
                return true;
    return false;
}

/* With no file to go by, a function is edited if one of its name is. */
static enum edit_scope edit_of(const struct change_record *record, const struct edited_file *edit,
                               const struct dataset_function *function, bool has_file)
{
    AUTO_FREE char *name = source_name_of(function->name);

    for (size_t i = 0; !has_file && i < record->edit_count; i++)
        if (edits_function(&record->edits[i], name, 0))
            return EDIT_FUNCTION;
    if (!edit)
        return EDIT_NONE;
    if (edits_function(edit, name, function->start_line))
        return EDIT_FUNCTION;
    return edit->has_edited_declarations ? EDIT_DECLARATIONS : EDIT_FILE;
}

static enum function_origin origin_by_module(const struct change_record *record,
                                             const struct dataset_function *function)
{
    const char *inside = change_record_below_root(record, function->module);

    if (function_looks_like_library(function) && !(inside && !*function->file))
        return ORIGIN_LIBRARY;
    if (!inside)
        return ORIGIN_UNKNOWN;
    return path_is_in_dependency_folder(inside) ? ORIGIN_LIBRARY : ORIGIN_OWN;
}

static struct function_facts classify(struct classifier *classifier,
                                      const struct dataset_function *function)
{
    const struct change_record *record = classifier->record;
    const char *file = *function->file || *function->module
                           ? function->file
                           : find_class_file(classifier, function->name);
    bool has_file = file && *file;
    struct source source = has_file ? source_of(classifier, file) : (struct source){0};
    struct function_facts facts = {.origin = origin_by_module(record, function)};

    if (source.is_inside)
        facts.origin = source.is_dependency ? ORIGIN_LIBRARY : ORIGIN_OWN;
    if (has_file || facts.origin != ORIGIN_LIBRARY)
        facts.edit = edit_of(record, source.edit, function, has_file);
    /* Whoever patches vendored code answers for that function. */
    if (facts.edit == EDIT_FUNCTION)
        facts.origin = ORIGIN_OWN;
    if (!source.is_inside && has_file && facts.origin == ORIGIN_OWN)
        facts.origin = ORIGIN_UNKNOWN;
    return facts;
}

static bool is_installed_program(const char *module)
{
    return text_starts_with(module, "/usr/bin/") || text_starts_with(module, "/usr/sbin/");
}

/*
 * Once the repository's code has been found in the profiles, what was not found is not its. A
 * repository may also hold only the config of an installed server, and then no frame is its own.
 */
static void settle_unknown(struct function_facts *facts, const struct dataset *dataset,
                           const struct change_record *record)
{
    bool has_own = false, has_own_file = false;

    for (size_t i = 0; i < dataset->function_count; i++) {
        has_own |= facts[i].origin == ORIGIN_OWN;
        has_own_file |= facts[i].origin == ORIGIN_OWN && *dataset->functions[i].file;
    }
    for (size_t i = 0; i < dataset->function_count; i++) {
        const struct dataset_function *function = &dataset->functions[i];
        bool was_sought =
            *function->file ? has_own_file : record->sources.count || *function->module;

        if (facts[i].origin == ORIGIN_UNKNOWN && record->roots.count &&
            (has_own ? was_sought : is_installed_program(function->module)))
            facts[i].origin = ORIGIN_LIBRARY;
    }
}

struct function_facts *function_facts_of(const struct change_record *record,
                                         const struct dataset *dataset)
{
    static const struct change_record nothing = {0};
    struct function_facts *facts = xcalloc(dataset->function_count, sizeof(*facts));
    AUTO_FREE struct source *sources = xcalloc(dataset->function_count, sizeof(*sources));
    struct classifier classifier = {record ? record : &nothing, .sources = sources};

    record = classifier.record;
    strlist_add_all(&classifier.known_paths, &record->sources);
    for (size_t i = 0; i < record->edit_count; i++)
        if (!strlist_has(&record->sources, record->edits[i].path))
            strlist_add(&classifier.known_paths, record->edits[i].path);
    index_stems(&classifier);
    for (size_t i = 0; i < dataset->function_count; i++)
        if (dataset->functions[i].kind == FUNCTION_NAMED)
            facts[i] = classify(&classifier, &dataset->functions[i]);
    settle_unknown(facts, dataset, record);
    strlist_release(&classifier.known_paths);
    intern_release(&classifier.files);
    intern_release(&classifier.stems);
    free(classifier.last_with_stem);
    free(classifier.earlier_with_stem);
    return facts;
}
