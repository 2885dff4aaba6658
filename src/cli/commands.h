#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments.h"

void run_fill(const arguments_t *arguments);
void run_basis(const arguments_t *arguments);
void run_info(const arguments_t *arguments);
void run_enroll(const arguments_t *arguments);
void run_recognize(const arguments_t *arguments);
void run_sensors(const arguments_t *arguments);

gkl_basis_t *load_basis(const char *path);

/* Decomposes an ensemble without gaps, and learns from one with them. */
gkl_basis_t *find_basis(const arguments_t *arguments, const gkl_ensemble_t *ensemble);

#endif
