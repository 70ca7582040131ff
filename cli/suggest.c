#include "suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_WORD = 40, SHORTEST_PREFIX = 3 };

static size_t lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            cost[i][j] = i + j;
            if (i == 0 || j == 0) continue;
            cost[i][j] = lesser(lesser(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                cost[i][j] = lesser(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_size][b_size];
}

Suggestion suggestion_for(const char *typed) {
    return (Suggestion){.typed = typed, .distance = strlen(typed) / 3 + 1};
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed;
    size_t typed_size = strnlen(typed, LONGEST_WORD), size = strnlen(candidate, LONGEST_WORD);
    size_t distance = edit_distance(typed, typed_size, candidate, size);
    size_t shared = lesser(typed_size, size);
    if (shared >= SHORTEST_PREFIX && strncmp(typed, candidate, shared) == 0)
        distance = lesser(distance, 1);
    if (distance >= suggestion->distance) return;
    suggestion->word = candidate;
    suggestion->distance = distance;
}
