librecord_a_SOURCES += \
	record/cgroup/cgroup_sampler.c \
	record/cgroup/cgroup_sampler.h \
	record/cgroup/ebpf_cgroup.c \
	record/cgroup/perf_cgroup.c
