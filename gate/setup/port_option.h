/* Asks a service that ignores $PORT how it is told a port. */
#pragma once

/*
 * Runs `command --help` in the folder, for a few seconds at most. Gives the words to add to the
 * command, such as "--port $PORT", or NULL. The caller frees them.
 */
char *port_option_find(const char *command, const char *folder);
