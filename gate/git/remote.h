/* Talks to a remote, with time-outs and bounded retries. No ref of the local repository moves. */
#pragma once

#include "gate/git/objects.h"

struct remote {
    const char *name; /* of a configured remote, or a URL */
    const char *user; /* with `password`: for HTTP, in place of git's own credentials */
    const char *password;
    int64_t timeout_ns; /* for one attempt; 0: the default */
    bool is_untrusted;  /* its URL comes from a commit, so git allows only the safe protocols */
};

/* Appends the refs that match the ls-remote patterns. A tag's commit is under "NAME^{}". */
int remote_list_refs(struct repo *repo, const struct remote *remote, const char *const *patterns,
                     struct named_ids *refs, struct error *err);
/* Fetches the objects of refs or ids. `option`, such as "--depth=1", may be NULL. */
int remote_fetch(struct repo *repo, const struct remote *remote, const char *option,
                 const struct strlist *wanted, struct error *err);
/* Moves a ref that is still at `old`, else fails with ERROR_CONFLICT. NULL stands for absent. */
int remote_swap_ref(struct repo *repo, const struct remote *remote, const char *name,
                    const struct commit_id *old, const struct commit_id *new, struct error *err);
/* The branch that the remote's HEAD names, or NULL. The caller frees it. */
char *remote_default_branch(struct repo *repo, const struct remote *remote);
