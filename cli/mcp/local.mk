libcli_a_SOURCES += \
	cli/mcp/answer.c \
	cli/mcp/answer.h \
	cli/mcp/call.c \
	cli/mcp/call.h \
	cli/mcp/mcp_command.c \
	cli/mcp/project_path.c \
	cli/mcp/project_path.h \
	cli/mcp/server.c \
	cli/mcp/server.h \
	cli/mcp/tools.c \
	cli/mcp/tools.h
