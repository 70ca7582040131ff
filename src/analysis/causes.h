/* Ranks the layers, and says why the worst ones lose what they do. */
#ifndef ANALYSIS_CAUSES_H
#define ANALYSIS_CAUSES_H

#include "analysis/comparison.h"
#include "analysis/match.h"
#include "data/feed.h"

/* From the layers' effects and the measured `sqnr`, sets their shares and the ranking. */
bool rank_layers(Arena *arena, Comparison *comparison) MUST_CHECK;

bool find_causes(Arena *arena, const Graph *reference, const Matching *matching, const Feed *feed,
                 Comparison *comparison) MUST_CHECK;

#endif
