libprofile_a_SOURCES += \
	profile/identity/compiled_name.c \
	profile/identity/compiled_name.h \
	profile/identity/generated_name.c \
	profile/identity/generated_name.h \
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
	profile/identity/renamed_scopes.c \
	profile/identity/renames.c \
	profile/identity/renames.h \
	profile/identity/renumbered_closures.c \
	profile/identity/role.c \
	profile/identity/role.h \
	profile/identity/scopes.c \
	profile/identity/scopes.h \
	profile/identity/source_files.c \
	profile/identity/source_files.h \
	profile/identity/symbols.c \
	profile/identity/symbols.h
