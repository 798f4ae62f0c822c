/* A first guess, from a folder's files, at how its service is built, started and exercised. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

/* Texts are NULL where nothing was found. */
struct project {
    const char *folder;
    const char *kind;  /* "Go", "C or C++ with CMake" */
    const char *image; /* a container image that has its tools */
    const char *name;
    const char *build;
    const char *run;
    const char *program; /* what the build makes, if that is one native program */
    bool is_command;     /* a tool or a library, which serves no requests */
    const char *capture; /* from the folder */
    struct arena arena;
};

/* Borrows `folder`, which is absolute. */
void project_detect(struct project *project, const char *folder);
/* After a build: takes the likeliest executable that it left for the program. */
void project_find_program(struct project *project);
/* Gives a guessed plain command ten times the work. False if there is no known way. */
bool project_raise_work(struct project *project);
void project_release(struct project *project);

#define AUTO_PROJECT __attribute__((cleanup(project_release))) struct project

/* The likeliest capture of traffic in the folder or a few levels below, or NULL. Free it. */
char *project_find_capture(const char *folder);
