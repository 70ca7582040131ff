#include "ops/detection/ranking.h"

#include <stdbool.h>

static bool is_better(Candidate a, Candidate b) {
    return a.key > b.key || (a.key == b.key && a.index < b.index);
}

static void sink(Ranking ranking, size_t place, Candidate candidate) {
    for (size_t child; (child = 2 * place + 1) < ranking.count; place = child) {
        child +=
            child + 1 < ranking.count && is_better(ranking.heap[child + 1], ranking.heap[child]);
        if (!is_better(ranking.heap[child], candidate)) break;
        ranking.heap[place] = ranking.heap[child];
    }
    ranking.heap[place] = candidate;
}

Ranking ranking_of(Candidate *candidates, size_t count) {
    Ranking ranking = {candidates, count};
    for (size_t place = count / 2; place-- > 0;)
        sink(ranking, place, candidates[place]);
    return ranking;
}

size_t ranking_take(Ranking *ranking) {
    size_t best = ranking->heap[0].index;
    ranking->count--;
    sink(*ranking, 0, ranking->heap[ranking->count]);
    return best;
}

void ranking_put(Ranking *ranking, Candidate candidate) {
    size_t place = ranking->count++;
    for (; place && is_better(candidate, ranking->heap[(place - 1) / 2]); place = (place - 1) / 2)
        ranking->heap[place] = ranking->heap[(place - 1) / 2];
    ranking->heap[place] = candidate;
}
