/* Taking candidates from the best down, without sorting those that are never reached. */
#ifndef OPS_DETECTION_RANKING_H
#define OPS_DETECTION_RANKING_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The higher key is the better, and of equal keys the lower index. */
typedef struct {
    int64_t key;
    size_t index;
} Candidate;

typedef struct {
    Candidate *heap;
    size_t count;
} Ranking;

/* Keys are in the order of the reals. */
static inline int64_t real_key(float real) {
    int32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits < 0 ? -(int64_t)(bits & INT32_MAX) : bits;
}

/* Reorders the candidates. */
Ranking ranking_of(Candidate *candidates, size_t count);

/* Removes the best, of which there must be one, and gives its index. */
size_t ranking_take(Ranking *ranking);

/* Adds one in the room that taking another has left. */
void ranking_put(Ranking *ranking, Candidate candidate);

#endif
