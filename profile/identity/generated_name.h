/*
 * Code that is generated while a program runs, such as a JVM's lambda classes and proxies, gets a
 * counter, a hash or an address in its name. These differ in each process.
 */
#pragma once

/* Removes them from a function's name, in place. */
void generated_name_strip_ids(char *name);
/* The same for the file name of a library that was unpacked to a temporary file. */
void generated_name_strip_file_id(char *file);
