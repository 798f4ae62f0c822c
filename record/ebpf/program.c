#include "record/ebpf/program.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>
#include <unistd.h>

#include "record/unwind/machine.h"
#include "util/alloc.h"
#include "util/embed.h"
#include "util/text.h"

EMBED_BYTES(bpf_object_file, "record/ebpf/bpf/sampler.bpf.o");

#if defined(__x86_64__)
#define PLACE(name) (offsetof(struct user_regs_struct, name) / sizeof(uint64_t))

/* The dynamic linker's resolver keeps its frame in rbx. */
enum { SPARE_REGISTER = 3, KERNEL_REGISTER_COUNT = PLACE(ss) + 1 };
static const uint8_t argument_registers[] = {5, 4, 1};

uint8_t ebpf_register(unsigned dwarf_number)
{
    static const uint8_t places[REGISTER_COUNT] = {
        PLACE(rax), PLACE(rdx), PLACE(rcx), PLACE(rbx), PLACE(rsi), PLACE(rdi),
        PLACE(rbp), PLACE(rsp), PLACE(r8),  PLACE(r9),  PLACE(r10), PLACE(r11),
        PLACE(r12), PLACE(r13), PLACE(r14), PLACE(r15), PLACE(rip),
    };

    return places[dwarf_number];
}
#else
enum { SPARE_REGISTER = 19, KERNEL_REGISTER_COUNT = REGISTER_COUNT };
static const uint8_t argument_registers[] = {0, 1, 2};

uint8_t ebpf_register(unsigned dwarf_number)
{
    return (uint8_t)dwarf_number;
}
#endif

unsigned ebpf_spare_register(void)
{
    return SPARE_REGISTER;
}

static void describe_machine(struct kernel_settings *settings)
{
    settings->address_mask = CODE_ADDRESS_BITS;
    settings->page_size = (uint32_t)sysconf(_SC_PAGESIZE);
    settings->register_count = KERNEL_REGISTER_COUNT;
    settings->pc = ebpf_register(REGISTER_PC);
    settings->sp = ebpf_register(REGISTER_SP);
    settings->fp = ebpf_register(REGISTER_FP);
    settings->link = MACHINE_HAS_UNWIND_TABLES ? 0 : REGISTER_LINK;
    settings->spare = ebpf_register(SPARE_REGISTER);
    for (size_t i = 0; i < ARRAY_LEN(argument_registers); i++)
        settings->arguments[i] = ebpf_register(argument_registers[i]);
}

static struct bpf_map *find_map(const struct ebpf_program *program, const char *name)
{
    return bpf_object__find_map_by_name(program->object, name);
}

static struct bpf_program *find_program(const struct ebpf_program *program, const char *name)
{
    return bpf_object__find_program_by_name(program->object, name);
}

static int configure(struct ebpf_program *program, const char *name,
                     const struct kernel_settings *settings)
{
    static const char *const sampling[] = {"on_clock", "on_switch", "on_allocation"};

    for (size_t i = 0; i < ARRAY_LEN(sampling); i++)
        bpf_program__set_autoload(find_program(program, sampling[i]),
                                  text_equal(sampling[i], name));
    program->sampling = find_program(program, name);
    bpf_map__set_max_entries(find_map(program, "cgroups"), MAX_OF(settings->cgroup_count, 1));
    if (!text_equal(name, "on_switch"))
        bpf_map__set_max_entries(find_map(program, "threads"), 1);
    return bpf_map__set_initial_value(find_map(program, ".rodata"), settings, sizeof(*settings));
}

static void find_maps(struct ebpf_program *program)
{
    const struct {
        const char *name;
        int *fd;
    } maps[] = {
        {"cgroups", &program->cgroups}, {"processes", &program->processes},
        {"threads", &program->threads}, {"files", &program->files},
        {"rules", &program->rules},     {"chunks", &program->chunks},
        {"stacks", &program->stacks},   {"records", &program->records},
        {".bss", &program->state},
    };

    for (size_t i = 0; i < ARRAY_LEN(maps); i++)
        *maps[i].fd = bpf_map__fd(find_map(program, maps[i].name));
}

static int follow_processes(struct ebpf_program *program, struct error *err)
{
    /* Exits come first, so that no process is added and then missed as it ends. */
    static const char *const names[ARRAY_LEN(program->followers)] = {"on_exit", "on_exec",
                                                                     "on_fork"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (!(program->followers[i] = bpf_program__attach(find_program(program, names[i]))))
            return error_errno(err, "cannot attach to the scheduler's tracepoints");
    return 0;
}

/* The verifier's reason for a refusal is its last line but one, before the statistics. */
static void keep_reason(const char *log, struct error *err)
{
    size_t length = strlen(log);
    size_t kept = MIN_OF(length, sizeof(err->output) - 1);

    memcpy(err->output, log + length - kept, kept + 1);
}

int ebpf_program_load(struct ebpf_program *program, const char *name,
                      struct kernel_settings settings, struct error *err)
{
    enum { LOG_SIZE = 1 << 16 };
    AUTO_FREE char *log = xcalloc(LOG_SIZE, 1);
    struct bpf_object_open_opts options;

    /* libbpf refuses padding that is not zero, and an initialiser need not clear it. */
    memset(&options, 0, sizeof(options));
    options.sz = sizeof(options);
    options.object_name = "profduel";
    options.kernel_log_buf = log;
    options.kernel_log_size = LOG_SIZE;
    libbpf_set_print(NULL);
    describe_machine(&settings);
    program->object = bpf_object__open_mem(
        bpf_object_file, (size_t)(bpf_object_file_end - bpf_object_file), &options);
    if (!program->object || configure(program, name, &settings) < 0)
        return error_errno(err, "cannot read the built-in BPF programs");
    if (bpf_object__load(program->object) < 0) {
        error_record_errno(err, "the kernel refused the BPF programs");
        keep_reason(log, err);
        return -1;
    }
    find_maps(program);
    ebpf_program_run(program, "learn_namespace", 0, 0, 0);
    if (!ebpf_program_run(program, "identify_file", (uintptr_t)bpf_object_file, 0, 0))
        return error_set(err, "this kernel keeps its mappings in a form that is unknown to us");
    return follow_processes(program, err);
}

void ebpf_program_release(struct ebpf_program *program)
{
    for (size_t i = 0; i < ARRAY_LEN(program->followers); i++)
        bpf_link__destroy(program->followers[i]);
    bpf_object__close(program->object);
    *program = (struct ebpf_program){0};
}

uint32_t ebpf_program_run(const struct ebpf_program *program, const char *name, uint64_t first,
                          uint64_t second, uint64_t third)
{
    const uint64_t arguments[] = {first, second, third};
    struct bpf_test_run_opts run;

    /* libbpf wants the padding zeroed too. */
    memset(&run, 0, sizeof(run));
    run.sz = sizeof(run);
    run.ctx_in = arguments;
    run.ctx_size_in = sizeof(arguments);
    if (bpf_prog_test_run_opts(bpf_program__fd(find_program(program, name)), &run) < 0)
        return 0;
    return run.retval;
}

struct kernel_state ebpf_program_state(const struct ebpf_program *program)
{
    struct kernel_state state = {0};

    bpf_map_lookup_elem(program->state, &(uint32_t){0}, &state);
    return state;
}

void ebpf_map_visit(int map, size_t key_size, size_t value_size, bool empties,
                    void (*visit)(void *context, const void *key, const void *value), void *context)
{
    enum { BATCH = 1024 };
    AUTO_FREE char *keys = xcalloc(BATCH, key_size);
    AUTO_FREE char *values = xcalloc(BATCH, value_size);
    uint32_t bucket = 0;

    for (int status = 0; status == 0;) {
        uint32_t count = BATCH;

        status = (empties ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
            map, &bucket, &bucket, keys, values, &count, NULL);
        /* ENOENT comes with the last entries. */
        for (size_t i = 0; (status == 0 || status == -ENOENT) && i < count; i++)
            visit(context, keys + i * key_size, values + i * value_size);
    }
}
