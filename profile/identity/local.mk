libprofile_a_SOURCES += \
	profile/identity/compiled_name.c \
	profile/identity/compiled_name.h \
	profile/identity/inlining.c \
	profile/identity/inlining.h \
	profile/identity/match.c \
	profile/identity/match.h \
	profile/identity/name.c \
	profile/identity/name.h \
	profile/identity/origin.c \
	profile/identity/origin.h \
	profile/identity/positions.c \
	profile/identity/positions.h \
	profile/identity/role.c \
	profile/identity/role.h \
	profile/identity/scopes.c \
	profile/identity/scopes.h \
	profile/identity/source_files.c \
	profile/identity/source_files.h \
	profile/identity/symbols.c \
	profile/identity/symbols.h
