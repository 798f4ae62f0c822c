#include "gate/git/remote.h"

#include <stdlib.h>
#include <string.h>

#include "gate/git/program.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/url.h"

#define LIST_TIMEOUT_NS NS_PER_MINUTE
#define FIRST_PAUSE_NS (250 * NS_PER_MS)
enum { ATTEMPTS = 3 };

/* The helper reads variables, so that no secret is on a command line. */
static const char answer_from_environment[] =
    "!f() { printf 'username=%s\\npassword=%s\\n' \"$PROFDUEL_GIT_USER\" "
    "\"$PROFDUEL_GIT_PASSWORD\"; }; f";

static void add_setting(struct strlist *words, char *setting)
{
    strlist_add(words, "-c");
    strlist_take(words, setting);
}

/* Scoped to the remote's origin, since git asks the helper again after a redirect. */
static void add_credentials(struct repo *repo, const struct remote *remote, struct strlist *words,
                            struct strlist *environment)
{
    struct git_call call = {.words = GIT_WORDS("ls-remote", "--get-url", "--", remote->name)};
    AUTO_BUFFER url = {0};
    struct error ignored;

    if (repo_run(repo, &call, &url, &ignored) < 0 || !text_matches("http*://*", buffer_text(&url)))
        return;

    const char *address = text_trim(url.data);
    struct url_parts parts = url_split(address);
    AUTO_FREE char *origin = xasprintf("%.*s%.*s", parts.credentials, address,
                                       parts.path - parts.host, address + parts.host);

    add_setting(words, xstrdup("credential.helper="));
    add_setting(words, xasprintf("http.%s/.extraheader=", origin));
    add_setting(words, xasprintf("credential.%s.helper=%s", origin, answer_from_environment));
    strlist_addf(environment, "PROFDUEL_GIT_USER=%s", remote->user);
    strlist_addf(environment, "PROFDUEL_GIT_PASSWORD=%s", remote->password);
}

/* Git would take such a header, which is how CI checkouts keep their token, to any other host. */
static bool has_extra_header(struct repo *repo)
{
    struct git_call call = {
        .words = GIT_WORDS("config", "--name-only", "--get-regexp", "^http\\..*extraheader$")};
    struct error ignored;

    return repo_run(repo, &call, NULL, &ignored) == 0;
}

static int talk(struct repo *repo, const struct remote *remote, const struct git_call *plain,
                struct strlist *lines, struct error *err)
{
    AUTO_STRLIST words = {0};
    AUTO_STRLIST environment = {0};
    struct git_call call = *plain;

    if (remote->password)
        add_credentials(repo, remote, &words, &environment);
    if (remote->is_untrusted)
        strlist_add(&environment, "GIT_PROTOCOL_FROM_USER=0");
    if (has_extra_header(repo))
        add_setting(&words, xstrdup("http.followRedirects=false"));
    for (const char *const *word = plain->words; *word; word++)
        strlist_add(&words, *word);
    call.words = (const char *const *)words.items;
    call.environment = &environment;
    if (remote->timeout_ns)
        call.timeout_ns = remote->timeout_ns;
    for (int attempt = 1; repo_run_lines(repo, &call, lines, err) < 0; attempt++)
        if (err->kind != ERROR_UNREACHABLE || attempt == ATTEMPTS ||
            clock_sleep(FIRST_PAUSE_NS * attempt * attempt, err) < 0)
            return -1;
    return 0;
}

int remote_list_refs(struct repo *repo, const struct remote *remote, const char *const *patterns,
                     struct named_ids *refs, struct error *err)
{
    AUTO_STRLIST operands = {0};
    AUTO_STRLIST lines = {0};
    struct git_call call = {.words = GIT_WORDS("ls-remote", "--", remote->name),
                            .operands = &operands,
                            .timeout_ns = LIST_TIMEOUT_NS};

    while (*patterns)
        strlist_add(&operands, *patterns++);
    if (talk(repo, remote, &call, &lines, err) < 0)
        return -1;
    named_ids_add_lines(refs, &lines);
    return 0;
}

int remote_fetch(struct repo *repo, const struct remote *remote, const char *option,
                 const struct strlist *wanted, struct error *err)
{
    AUTO_STRLIST operands = {0};
    AUTO_STRLIST lines = {0};
    struct git_call call = {.words = GIT_WORDS("fetch", "--quiet", "--no-tags", "--no-prune",
                                               "--no-write-fetch-head",
                                               "--refmap=", "--no-recurse-submodules"),
                            .operands = &operands};

    if (option)
        strlist_add(&operands, option);
    strlist_add(&operands, "--");
    strlist_add(&operands, remote->name);
    strlist_add_all(&operands, wanted);
    return talk(repo, remote, &call, &lines, err);
}

int remote_swap_ref(struct repo *repo, const struct remote *remote, const char *name,
                    const struct commit_id *old, const struct commit_id *new, struct error *err)
{
    AUTO_FREE char *lease = xasprintf("--force-with-lease=%s:%s", name, old ? old->hex : "");
    AUTO_FREE char *refspec = xasprintf("%s:%s", new ? new->hex : "", name);
    AUTO_STRLIST lines = {0};
    struct git_call call = {.words = GIT_WORDS("push", "--quiet", "--no-verify", "--no-follow-tags",
                                               "--no-signed", "--no-recurse-submodules", lease,
                                               "--", remote->name, refspec)};

    return talk(repo, remote, &call, &lines, err);
}

char *remote_default_branch(struct repo *repo, const struct remote *remote)
{
    AUTO_STRLIST lines = {0};
    struct git_call call = {.words = GIT_WORDS("ls-remote", "--symref", "--", remote->name, "HEAD"),
                            .timeout_ns = LIST_TIMEOUT_NS};
    struct error ignored;

    if (talk(repo, remote, &call, &lines, &ignored) < 0 || lines.count == 0)
        return NULL;

    const char *branch = text_after(lines.items[0], "ref: refs/heads/");

    return branch ? xstrndup(branch, strcspn(branch, "\t")) : NULL;
}
