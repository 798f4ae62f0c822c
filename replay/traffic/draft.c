#include "replay/traffic/draft.h"

#include <string.h>

#include "replay/traffic/encoding.h"
#include "util/text.h"

#define BOUNDARY "profduel-form-boundary-7d1c4e"

enum { MOST_WARNINGS = 20, LONGEST_QUOTED_VARIABLE = 60 };

void draft_add_header(struct draft *draft, const char *name, const char *value)
{
    request_add_header(&draft->request, arena_strdup(&draft->arena, name),
                       arena_strdup(&draft->arena, value), &draft->arena);
}

void draft_add_basic_auth(struct draft *draft, const char *credentials)
{
    AUTO_BUFFER value = {0};

    buffer_add_text(&value, "Basic ");
    base64_encode(&value, credentials, strlen(credentials));
    draft_add_header(draft, "Authorization", value.data);
}

void draft_add_form_part(struct draft *draft, const char *name, const char *value)
{
    draft->is_multipart = true;
    buffer_add_text(&draft->body, "--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"");
    text_add_url_encoded(&draft->body, name, " []");
    buffer_printf(&draft->body, "\"\r\n\r\n%s\r\n", value);
}

void draft_close(struct draft *draft)
{
    struct request *request = &draft->request;

    if (draft->is_multipart) {
        buffer_add_text(&draft->body, "--" BOUNDARY "--\r\n");
        request_remove_header(request, "Content-Type");
        draft->default_type = "multipart/form-data; boundary=" BOUNDARY;
    }
    if (draft->default_type && !request_header(request, "Content-Type"))
        draft_add_header(draft, "Content-Type", draft->default_type);
    request_remove_header(request, "Content-Length");
    request->body = draft->body.data;
    request->body_size = draft->body.length;
}

int draft_offer(struct draft *draft, const char *url, struct sink *sink, struct error *err)
{
    struct request request = draft->request;
    struct arena arena = {0};
    AUTO_FREE char *sent = xstrndup(url, strcspn(url, "#"));
    AUTO_BUFFER target = {0};
    const char *first_slash = sent + strcspn(sent, "/?");
    bool has_scheme = first_slash > sent && text_starts_with(first_slash - 1, "://");

    buffer_add_text(&target, has_scheme || *sent == '/' ? "" : "http://");
    text_add_url_encoded(&target, sent, "!$%&'()*+,/:;=?@[]|");
    request.target = target.data;
    /* The sink edits the headers in place, and one draft may go to several URLs. */
    request.headers = NULL;
    request.header_count = 0;
    for (size_t i = 0; i < draft->request.header_count; i++)
        request_add_header(&request, draft->request.headers[i].name,
                           draft->request.headers[i].value, &arena);

    int status = sink_offer(sink, &request, &arena, err);

    arena_release(&arena);
    return status;
}

void draft_release(struct draft *draft)
{
    buffer_release(&draft->body);
    arena_release(&draft->arena);
}

void draft_warn_about_variable(struct sink *sink, const char *text, size_t length)
{
    if (sink->warnings.count < MOST_WARNINGS)
        strlist_addf_once(
            &sink->warnings,
            "%.*s has no value in the file, so it is sent as it is written, unless it "
            "stands for the host or 'headers' replaces it",
            (int)MIN_OF(length, LONGEST_QUOTED_VARIABLE), text);
}
