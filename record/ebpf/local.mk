librecord_a_SOURCES += \
	record/ebpf/ebpf_sampler.c \
	record/ebpf/session.h

bpf_sources = \
	record/ebpf/bpf/kernel_types.h \
	record/ebpf/bpf/mappings.h \
	record/ebpf/bpf/maps.h \
	record/ebpf/bpf/pids.h \
	record/ebpf/bpf/processes.h \
	record/ebpf/bpf/sampler.bpf.c \
	record/ebpf/bpf/shared.h \
	record/ebpf/bpf/unwind.h
EXTRA_DIST += $(bpf_sources)

if WITH_EBPF
librecord_a_SOURCES += \
	record/ebpf/allocations.c \
	record/ebpf/allocations.h \
	record/ebpf/clock.c \
	record/ebpf/clock.h \
	record/ebpf/files.c \
	record/ebpf/files.h \
	record/ebpf/probe.c \
	record/ebpf/program.c \
	record/ebpf/program.h \
	record/ebpf/session.c \
	record/ebpf/stacks.c \
	record/ebpf/stacks.h \
	record/ebpf/tables.c \
	record/ebpf/tables.h \
	record/ebpf/waits.c \
	record/ebpf/waits.h

# CFLAGS are for the host's compiler, and stay out of this. -g makes the BTF.
record/ebpf/bpf/sampler.bpf.o: $(bpf_sources)
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CLANG) $(BPF_CFLAGS) -I$(srcdir) -g \
		-fdebug-prefix-map=$(abs_builddir)=. -c $(srcdir)/record/ebpf/bpf/sampler.bpf.c -o $@
record/ebpf/program.$(OBJEXT): record/ebpf/bpf/sampler.bpf.o
CLEANFILES += record/ebpf/bpf/sampler.bpf.o
else
librecord_a_SOURCES += record/ebpf/left_out.c
endif
