/* Stands in for the session in a build without clang or libbpf. */
#include "record/ebpf/session.h"

int ebpf_probe(struct error *err)
{
    error_set(err, "this profduel was built without the ebpf sampler");
    return error_hint(err, "install clang and libbpf-dev, and build it again");
}

int ebpf_session_new(UNUSED struct ebpf_session **session,
                     UNUSED const struct ebpf_settings *settings, struct error *err)
{
    return ebpf_probe(err);
}

int ebpf_session_begin(UNUSED struct ebpf_session *session, struct error *err)
{
    return ebpf_probe(err);
}

int ebpf_session_end(UNUSED struct ebpf_session *session, UNUSED struct ebpf_window *window,
                     struct error *err)
{
    return ebpf_probe(err);
}

void ebpf_session_free(UNUSED struct ebpf_session *session)
{
}
