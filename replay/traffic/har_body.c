/*
 * HAR holds bodies as text, and each producer bends binary data into it in its own way. The
 * recorded Content-Length picks the decoding; if none fits it, the body is lost.
 */
#include <ctype.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/har.h"
#include "util/compression.h"
#include "util/text.h"

static bool decode_latin1(struct buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size;) {
        uint32_t code = 0;
        size_t length = text_decode_utf8(text + i, size - i, &code);

        if (length == 0 || code > UINT8_MAX)
            return false;
        buffer_add_char(out, (char)code);
        i += length;
    }
    return true;
}

static bool is_textual(const struct request *request)
{
    static const char *const types[] = {"text/", "json", "xml", "urlencoded", "graphql"};

    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (request_has_type(request, types[i]))
            return true;
    return false;
}

static bool looks_url_encoded(const char *text)
{
    for (; *text; text++) {
        if (*text == '%' && !(isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])))
            return false;
        if (strchr(" &=", *text) || !isprint((unsigned char)*text))
            return false;
    }
    return true;
}

enum form_style { FORM_AS_WRITTEN, FORM_PLUS_FOR_SPACE, FORM_PERCENT_FOR_SPACE, FORM_STYLE_COUNT };

static void add_form_text(struct buffer *out, const char *text, enum form_style style)
{
    size_t start = out->length;

    if (!text)
        return;
    if (style == FORM_AS_WRITTEN && looks_url_encoded(text))
        buffer_add_text(out, text);
    else
        text_add_url_encoded(out, text, style == FORM_PERCENT_FOR_SPACE ? "*" : "* ");
    for (size_t i = start; i < out->length; i++)
        if (out->data[i] == ' ')
            out->data[i] = '+';
}

static void add_parameter(struct buffer *out, const struct raw_value *parameter,
                          enum form_style style)
{
    add_form_text(out, raw_member_text(parameter, "name"), style);
    buffer_add_char(out, '=');
    add_form_text(out, raw_member_text(parameter, "value"), style);
}

void har_add_parameter(struct buffer *out, const struct raw_value *parameter)
{
    add_parameter(out, parameter, FORM_AS_WRITTEN);
}

static void build_form(struct buffer *out, const struct raw_value *params, enum form_style style)
{
    buffer_set_length(out, 0);
    for (const struct raw_value *param = params; param; param = param->next) {
        if (param != params)
            buffer_add_char(out, '&');
        add_parameter(out, param, style);
    }
}

static bool add_part(struct buffer *out, const struct raw_value *param, bool files_are_base64)
{
    const char *name = raw_member_text(param, "name");
    const char *file = raw_member_text(param, "fileName");
    const char *type = raw_member_text(param, "contentType");
    const struct raw_value *value = raw_member(param, "value");

    if (!name || !value || !value->text || value->was_too_long)
        return false;
    buffer_printf(out, "\r\nContent-Disposition: form-data; name=\"%s\"", name);
    if (file)
        buffer_printf(out, "; filename=\"%s\"", file);
    if (type)
        buffer_printf(out, "\r\nContent-Type: %s", type);
    buffer_add_text(out, "\r\n\r\n");
    if (file && files_are_base64)
        return base64_decode(out, value->text, value->size);
    buffer_add(out, value->text, value->size);
    return true;
}

static bool build_multipart(struct buffer *out, const struct raw_value *params,
                            const char *boundary, bool files_are_base64)
{
    buffer_set_length(out, 0);
    for (const struct raw_value *param = params; param; param = param->next) {
        buffer_printf(out, "--%s", boundary);
        if (!add_part(out, param, files_are_base64))
            return false;
        buffer_add_text(out, "\r\n");
    }
    buffer_printf(out, "--%s--\r\n", boundary);
    return true;
}

static bool fits(const struct buffer *body, int64_t declared)
{
    return declared < 0 || body->length == (size_t)declared;
}

static bool rebuild(struct buffer *out, const struct request *request,
                    const struct raw_value *params, int64_t declared)
{
    if (request_has_type(request, "multipart/")) {
        AUTO_FREE char *boundary = multipart_boundary(request_header(request, "Content-Type"));

        return boundary &&
               ((build_multipart(out, params, boundary, false) && fits(out, declared)) ||
                (build_multipart(out, params, boundary, true) && fits(out, declared)));
    }
    for (enum form_style style = 0; style < FORM_STYLE_COUNT; style++) {
        build_form(out, params, style);
        if (fits(out, declared))
            return true;
    }
    return false;
}

static bool recover_text(struct buffer *out, struct request *request, const struct raw_value *text,
                         int64_t declared)
{
    static const char replacement[] = "\xEF\xBF\xBD";
    bool is_encoded = request_header(request, "Content-Encoding");
    bool is_damaged = (is_encoded || !is_textual(request)) &&
                      memmem(text->text, text->size, replacement, strlen(replacement));

    if (decode_latin1(out, text->text, text->size) &&
        (declared >= 0 ? fits(out, declared) : is_encoded && is_compressed(out->data, out->length)))
        return true;
    buffer_set_length(out, 0);
    buffer_add(out, text->text, text->size);
    if (is_damaged)
        return false;
    if (!is_encoded || (declared >= 0 && fits(out, declared)))
        return fits(out, declared);
    /* The producer stored the body decoded. */
    request_remove_header(request, "Content-Encoding");
    request_remove_header(request, "Content-Length");
    return !is_compressed(out->data, out->length);
}

static bool recover(struct buffer *out, struct request *request, const struct raw_value *source)
{
    const struct raw_value *data = raw_member(source, "postData");
    const struct raw_value *text = raw_member(data, "text");
    const struct raw_value *params = raw_first(raw_member(data, "params"));
    int64_t declared = request_declared_size(request);

    if (text && (text->was_too_long || text->first))
        return false;
    if (text && text->size > 0 &&
        (text_equal(raw_member_text(data, "encoding"), "base64") ||
         text_equal(raw_member_text(data, "_encoding"), "base64")))
        return base64_decode(out, text->text, text->size) && fits(out, declared);
    if (text && text->size > 0)
        return recover_text(out, request, text, declared);
    if (params)
        return rebuild(out, request, params, declared);
    if (declared >= 0)
        return declared == 0;
    if (method_only_reads(request->method))
        return true;

    int64_t size = http_parse_size(raw_member_text(source, "bodySize"));

    /* A multipart body is never empty, whatever size the producer gave it. */
    return size <= 0 && !request_header(request, "Transfer-Encoding") &&
           !request_has_type(request, "multipart/");
}

/* An API client lists a form's fields, and chooses the type's details only when it sends them. */
static void complete_form_type(struct request *request, struct arena *arena)
{
    const char *type = request_header(request, "Content-Type");

    if (type && strcasecmp(type, "multipart/form-data") != 0)
        return;
    request_remove_header(request, "Content-Type");
    request_add_header(request, "Content-Type",
                       type ? "multipart/form-data; boundary=profduel-form-boundary"
                            : "application/x-www-form-urlencoded",
                       arena);
}

void har_read_body(struct request *request, const struct raw_value *source, struct arena *arena)
{
    AUTO_BUFFER body = {0};
    const struct raw_value *data = raw_member(source, "postData");
    const struct raw_value *text = raw_member(data, "text");
    const char *type = raw_member_text(data, "mimeType");
    bool borrows_type = type && *type && !request_header(request, "Content-Type");

    if (!request->method)
        return;
    if (borrows_type)
        request_add_header(request, "Content-Type", type, arena);
    if (request_declared_size(request) < 0 && (!text || text->size == 0) &&
        raw_first(raw_member(data, "params")))
        complete_form_type(request, arena);
    request->body_is_lost = !recover(&body, request, source);
    request->body = arena_strndup(arena, buffer_text(&body), body.length);
    request->body_size = body.length;
    if (borrows_type && body.length == 0)
        request_remove_header(request, "Content-Type");
}
