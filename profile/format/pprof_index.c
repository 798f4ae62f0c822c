#include "profile/format/pprof_index.h"

#include <stdlib.h>

#include "profile/format/reader.h"
#include "util/units.h"

enum { MAX_PARTS = 5000000 };

int pprof_index_fail(const struct pprof_index *index, const unsigned char *at, const char *cause,
                     struct error *err)
{
    error_set(err, "byte %td: %s", at - index->data, cause);
    return reader_hint_cut(err);
}

int pprof_fail_concatenated(struct error *err)
{
    error_set(err, "it holds several pprof profiles, concatenated into one file");
    return error_hint(err, "keep them as separate files in a folder; 'profduel convert FOLDER' "
                           "merges those");
}

static bool is_message(uint32_t field)
{
    return field <= PPROF_STRING || field == PPROF_PERIOD_TYPE;
}

static bool occurs_once(uint32_t field)
{
    return field == PPROF_TIME_NANOS || field == PPROF_DURATION_NANOS || field == PPROF_PERIOD_TYPE;
}

int pprof_index_init(struct pprof_index *index, const void *data, size_t size, struct error *err)
{
    struct protobuf_reader reader = protobuf_reader_over(data, size);
    const unsigned char *start = reader.at;
    size_t parts = 0;

    *index = (struct pprof_index){.data = data, .size = size};
    for (struct protobuf_field field; protobuf_next(&reader, &field); start = reader.at) {
        if (++parts > MAX_PARTS)
            return error_set(err, "it has more than the limit of %s samples, locations and names",
                             units_count(MAX_PARTS).text);
        if (field.number >= PPROF_FIELD_LIMIT)
            continue;

        struct pprof_list *list = &index->lists[field.number];
        /* A lone number is noted like a packed array of one: the bytes after its tag. */
        const unsigned char *body = field.wire == PROTOBUF_BYTES ? field.bytes.at : start + 1;

        if (is_message(field.number) && field.wire != PROTOBUF_BYTES)
            return pprof_index_fail(index, start, "a field has the wrong type", err);
        if (list->count > 0 && occurs_once(field.number))
            return pprof_fail_concatenated(err);
        if (list->count == list->capacity)
            list->spans =
                array_reserve(list->spans, &list->capacity, list->count + 1, sizeof(*list->spans));
        list->spans[list->count++] =
            (struct pprof_span){(uint32_t)(body - index->data), (uint32_t)(reader.at - body)};
        index->numbers[field.number] = field.value;
    }
    index->memory_size = parts * sizeof(struct pprof_span);
    if (reader.is_broken)
        return pprof_index_fail(index, reader.at, "a field is cut short or corrupt", err);
    if (index->lists[PPROF_STRING].count == 0)
        return pprof_index_fail(index, reader.at, "it ends before its string table", err);
    if (index->lists[PPROF_SAMPLE_TYPE].count == 0 && index->lists[PPROF_SAMPLE].count > 0)
        return pprof_index_fail(index, reader.at, "it has samples but no sample types", err);
    return 0;
}

void pprof_index_release(struct pprof_index *index)
{
    for (size_t field = 0; field < PPROF_FIELD_LIMIT; field++)
        free(index->lists[field].spans);
}

bool pprof_ids_add(struct pprof_ids *ids, uint64_t id)
{
    size_t position = ids->count++;

    if (id == 0)
        id = position + 1;
    if (ids->scattered.count == 0 && id == position + 1)
        return true;
    for (uint64_t earlier = ids->scattered.count + 1; earlier <= position; earlier++)
        intern_add(&ids->scattered, &earlier, sizeof(earlier));
    return intern_add(&ids->scattered, &id, sizeof(id)) == position;
}
