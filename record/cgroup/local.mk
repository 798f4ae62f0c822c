librecord_a_SOURCES += \
	record/cgroup/cgroup_sampler.c \
	record/cgroup/cgroup_sampler.h \
	record/cgroup/perf_cgroup.c
