noinst_PROGRAMS = write-manual
write_manual_SOURCES = \
	cli/manual/completions.c \
	cli/manual/main.c \
	cli/manual/man.c \
	cli/manual/manual.h \
	cli/manual/markdown.c
write_manual_LDADD = $(profduel_LDADD)

if !CROSS_COMPILING
nodist_man1_MANS = profduel.1
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = completions/profduel
zshcompletiondir = $(datadir)/zsh/site-functions
zshcompletion_DATA = completions/_profduel
CLEANFILES += $(nodist_man1_MANS) $(bashcompletion_DATA) $(zshcompletion_DATA)
endif

write_manual = $(AM_V_GEN)$(MKDIR_P) $(@D) && ./write-manual

profduel.1: write-manual$(EXEEXT)
	$(write_manual) man > $@
completions/profduel: write-manual$(EXEEXT)
	$(write_manual) bash > $@
completions/_profduel: write-manual$(EXEEXT)
	$(write_manual) zsh > $@

# The one rule that writes to the source tree; a test fails until it has been run.
.PHONY: reference
reference: write-manual$(EXEEXT)
	$(write_manual) markdown > $(srcdir)/docs/reference.md
.DELETE_ON_ERROR:
