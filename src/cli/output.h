/* Outputs are written under temporary names, and take their own only when all are whole. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

/* Makes a signal remove the unfinished outputs. */
void watch_signals();

/* Dies unless the file or folder exists, and keeps any output from replacing it. */
void note_input(const char *path);

/* Checks that `path` can be written, and returns the empty file to write instead. */
const char *stage_output(const char *path);

/* Makes a folder for outputs, unless it exists. It must not be an input. Returns `path`. */
const char *stage_folder(const char *path);

/* For a staged file, with messages that name the output. */
FILE *open_output(const char *staged);
void close_output(FILE *file, const char *staged);
const char *output_name(const char *staged);

void commit_outputs();

/* Safe in a signal handler. */
void discard_outputs();

#endif
