/* Finds the word that a mistyped one was meant to be. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *word; /* NULL while no candidate is near enough */
    size_t distance;
} Suggestion;

Suggestion suggestion_for(const char *typed);
void suggestion_consider(Suggestion *suggestion, const char *candidate);

#endif
