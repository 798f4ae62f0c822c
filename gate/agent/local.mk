libgate_a_SOURCES += \
	gate/agent/agent.c \
	gate/agent/agent.h \
	gate/agent/build_list.c \
	gate/agent/build_list.h \
	gate/agent/cgroup_tree.c \
	gate/agent/cgroup_tree.h \
	gate/agent/containers.c \
	gate/agent/containers.h \
	gate/agent/discovery.c \
	gate/agent/discovery.h \
	gate/agent/instance_profile.c \
	gate/agent/instance_profile.h

check_PROGRAMS += tests/unit/discovery_test
