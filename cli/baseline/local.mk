libcli_a_SOURCES += \
	cli/baseline/baseline_command.c \
	cli/baseline/collect_command.c \
	cli/baseline/collect_command.h \
	cli/baseline/collection.c \
	cli/baseline/collection.h \
	cli/baseline/get_command.c \
	cli/baseline/inventory.c \
	cli/baseline/inventory.h \
	cli/baseline/list_command.c \
	cli/baseline/prune_command.c \
	cli/baseline/put_command.c \
	cli/baseline/session.c \
	cli/baseline/session.h
