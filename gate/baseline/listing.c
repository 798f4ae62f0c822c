#include "gate/baseline/listing.h"

#include <expat.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/json.h"
#include "util/text.h"
#include "util/units.h"

struct s3_page {
    struct listing *listing;
    struct buffer text; /* of the open element */
    int depth;
    bool is_listing;
    bool is_truncated;
};

static void add_entry(struct listing *listing, const char *path, size_t length, int64_t size)
{
    length -= length && path[length - 1] == '/';

    const char *slash = memrchr(path, '/', length);
    const char *name = slash ? slash + 1 : path;

    *ARRAY_PUSH(listing->entries, listing->count, listing->capacity) = (struct listing_entry){
        arena_strndup(&listing->arena, name, length - (size_t)(name - path)), size};
}

static void XMLCALL open_element(void *context, const char *name, UNUSED const char **attributes)
{
    struct s3_page *page = context;

    if (page->depth++ == 0)
        page->is_listing = text_equal(name, "ListBucketResult");
    buffer_release(&page->text);
}

static void XMLCALL take_text(void *context, const char *text, int length)
{
    buffer_add(&((struct s3_page *)context)->text, text, (size_t)length);
}

static void XMLCALL close_element(void *context, const char *name)
{
    struct s3_page *page = context;
    struct listing *listing = page->listing;
    const char *text = buffer_text(&page->text);
    bool is_in_entry = --page->depth == 2;
    struct error ignored;

    if (is_in_entry && (text_equal(name, "Key") || text_equal(name, "Prefix")))
        add_entry(listing, text, page->text.length, -1);
    else if (is_in_entry && text_equal(name, "Size") && listing->count)
        units_parse_count(text, &listing->entries[listing->count - 1].size, &ignored);
    else if (text_equal(name, "IsTruncated"))
        page->is_truncated = text_equal(text, "true");
    else if (text_equal(name, "NextContinuationToken") && *text)
        listing->next_page = arena_strdup(&listing->arena, text);
}

int listing_read_s3(struct listing *listing, const char *xml, size_t size, struct error *err)
{
    struct s3_page page = {.listing = listing};
    XML_Parser parser = XML_ParserCreate(NULL);

    listing->next_page = NULL;
    XML_SetUserData(parser, &page);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, take_text);

    bool is_xml = size <= INT_MAX && XML_Parse(parser, xml, (int)size, XML_TRUE) == XML_STATUS_OK;

    XML_ParserFree(parser);
    buffer_release(&page.text);
    if (!is_xml || !page.is_listing) {
        error_set(err, "the server's answer is not a bucket's listing");
        return error_hint(err, "'endpoint' under 'store' must be the S3 API, not its web console");
    }
    if (page.is_truncated && !listing->next_page)
        return error_set(err, "the server cut its listing short and gave no way to go on");
    if (!page.is_truncated)
        listing->next_page = NULL;
    return 0;
}

static void add_links(struct listing *listing, const char *text)
{
    for (const char *at = text; (at = strcasestr(at, "href"));) {
        at += strlen("href");

        size_t opener = strspn(at, "=\"'>");

        at += opener;
        if (opener)
            add_entry(listing, at, strcspn(at, "\"'<>?# \r\n"), -1);
    }
}

void listing_read_index(struct listing *listing, const char *text, size_t size)
{
    json_t *document = json_loadb(text, size, 0, NULL);
    AUTO_FREE char *terminated = xstrndup(text, size);
    const json_t *entry = NULL;
    size_t index = 0;

    json_array_foreach (document, index, entry) {
        const char *name = json_get_text(entry, "name");
        const json_t *bytes = json_object_get(entry, "size");

        if (name)
            add_entry(listing, name, strlen(name),
                      json_is_integer(bytes) ? json_integer_value(bytes) : -1);
    }
    if (!document)
        add_links(listing, terminated);
    json_decref(document);
}

void listing_add_names(const struct listing *listing, struct strlist *names)
{
    for (size_t i = 0; i < listing->count; i++)
        strlist_add(names, listing->entries[i].name);
}

void listing_release(struct listing *listing)
{
    free(listing->entries);
    arena_release(&listing->arena);
    *listing = (struct listing){0};
}
