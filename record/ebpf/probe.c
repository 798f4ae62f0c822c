/* Whether the kernel will run the sampler for us, and if not, why. */
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/ebpf/clock.h"
#include "record/ebpf/session.h"
#include "util/clock.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

/* The first with the maple tree of mappings. */
enum { OLDEST_MAJOR = 6, OLDEST_MINOR = 1 };

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct error outcome;

static int check_version(struct error *err)
{
    struct utsname system;
    char *at = NULL;

    uname(&system);

    long major = strtol(system.release, &at, 10);
    long minor = *at == '.' ? strtol(at + 1, NULL, 10) : 0;

    if (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR))
        return 0;
    error_set(err, "Linux %ld.%ld is too old for the ebpf sampler", major, minor);
    return error_hint(err, "it needs %d.%d or later", OLDEST_MAJOR, OLDEST_MINOR);
}

static int check_types(struct error *err)
{
    if (access(BTF_PATH, R_OK) == 0)
        return 0;
    error_set(err, "the kernel has no BTF at " BTF_PATH);
    return error_hint(err, "use one that was built with CONFIG_DEBUG_INFO_BTF, and mount /sys");
}

static bool has_capability(unsigned number)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(number)].effective >> number % 32 & 1;
}

static int check_rights(struct error *err)
{
    bool has_bpf = has_capability(CAP_BPF);
    bool has_perfmon = has_capability(CAP_PERFMON);

    if ((has_bpf && has_perfmon) || has_capability(CAP_SYS_ADMIN))
        return 0;
    error_set_kind(err, ERROR_DENIED, "the ebpf sampler lacks %s",
                   has_bpf       ? "CAP_PERFMON"
                   : has_perfmon ? "CAP_BPF"
                                 : "CAP_BPF and CAP_PERFMON");
    return error_hint(err, "run as root, or in a container with '--cap-add BPF --cap-add PERFMON'");
}

/* Only a trial shows a seccomp filter, a lockdown, or a kernel that was built without a part. */
static int try_loading(struct error *err)
{
    struct ebpf_program program = {0};
    struct ebpf_clock clock = {0};
    bool failed = ebpf_program_load(&program, "on_clock", (struct kernel_settings){0}, err) < 0 ||
                  ebpf_clock_start(&clock, &program, &(struct pid_list){0}, NS_PER_SECOND, err) < 0;

    ebpf_clock_stop(&clock);
    ebpf_program_release(&program);
    if (failed && !*err->hint)
        return error_hint(err, "it needs CONFIG_BPF_EVENTS, capabilities outside any user "
                               "namespace, and no seccomp filter or lockdown that forbids bpf()");
    return failed ? -1 : 0;
}

static void probe_once(void)
{
    if (check_version(&outcome) == 0 && check_types(&outcome) == 0 && check_rights(&outcome) == 0)
        try_loading(&outcome);
}

int ebpf_probe(struct error *err)
{
    pthread_once(&once, probe_once);
    if (!*outcome.message)
        return 0;
    *err = outcome;
    return -1;
}
