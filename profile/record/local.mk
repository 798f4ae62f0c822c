libprofile_a_SOURCES += \
	profile/record/cpu_total.c \
	profile/record/cpu_total.h \
	profile/record/kernel.c \
	profile/record/kernel.h \
	profile/record/native.h \
	profile/record/perf/decoder.c \
	profile/record/perf/decoder.h \
	profile/record/perf/events.c \
	profile/record/perf/events.h \
	profile/record/perf/perf_sampler.c \
	profile/record/perf/ring.c \
	profile/record/perf/ring.h \
	profile/record/perf/switch_sampler.c \
	profile/record/ptrace/poller.c \
	profile/record/ptrace/poller.h \
	profile/record/ptrace/ptrace_sampler.c \
	profile/record/ptrace/roster.c \
	profile/record/ptrace/roster.h \
	profile/record/ptrace/tracee.c \
	profile/record/ptrace/tracee.h \
	profile/record/ptrace/waiting_sampler.c \
	profile/record/ptrace/waits.c \
	profile/record/ptrace/waits.h \
	profile/record/recorder.c \
	profile/record/recorder.h \
	profile/record/sampler.h \
	profile/record/stack_tally.c \
	profile/record/stack_tally.h \
	profile/record/symbolizer.c \
	profile/record/symbolizer.h \
	profile/record/symbols/cache.c \
	profile/record/symbols/cache.h \
	profile/record/symbols/code_map.c \
	profile/record/symbols/code_map.h \
	profile/record/symbols/debug_file.c \
	profile/record/symbols/debug_file.h \
	profile/record/symbols/debug_info.c \
	profile/record/symbols/debug_info.h \
	profile/record/symbols/elf_file.c \
	profile/record/symbols/elf_file.h \
	profile/record/symbols/go_table.c \
	profile/record/symbols/go_table.h \
	profile/record/symbols/image.c \
	profile/record/symbols/image.h \
	profile/record/symbols/jit_map.c \
	profile/record/symbols/jit_map.h \
	profile/record/symbols/namer.c \
	profile/record/symbols/namer.h \
	profile/record/symbols/place.h \
	profile/record/symbols/ranges.c \
	profile/record/symbols/ranges.h \
	profile/record/symbols/symtab.c \
	profile/record/symbols/symtab.h \
	profile/record/thread_meter.c \
	profile/record/thread_meter.h \
	profile/record/unwind/machine.h \
	profile/record/unwind/rules.c \
	profile/record/unwind/rules.h \
	profile/record/unwind/unwind.c \
	profile/record/unwind/unwind.h \
	profile/record/wait_book.c \
	profile/record/wait_book.h \
	profile/record/worker.c \
	profile/record/worker.h

check_PROGRAMS += tests/unit/code_map_test
check_PROGRAMS += tests/unit/thread_meter_test
check_PROGRAMS += tests/unit/unwind_test
check_PROGRAMS += tests/unit/waits_test
