/* Decides whether short runs repay their threads. That depends on how long cores take to exchange
 * data, which differs between pairs of them and changes as the system moves threads. So both ways
 * are timed now and then, and the faster one is kept. */
#ifndef ENGINE_PACER_H
#define ENGINE_PACER_H

#include <stdbool.h>

typedef struct {
    double elapsed;       /* seconds of runs since the last trial began */
    int runs_alone;       /* in that trial */
    double shared, alone; /* its shortest runs */
} Pacer;

/* For the next run. */
bool pacer_shares(const Pacer *pacer);

/* After it. */
void pacer_record(Pacer *pacer, double seconds);

#endif
