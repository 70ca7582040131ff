#include "engine/pacer.h"

enum { TRIAL_RUNS_ALONE = 4 };

/* In seconds. A thread that slept can take milliseconds to be given a core of its own. */
static const double shared_trial = 0.03, between_trials = 1;

/* A run that is longer always gains, and is never tried alone. */
static const double short_run = 300e-6;

static bool tries_alone(const Pacer *pacer) {
    return pacer->shared <= short_run && pacer->runs_alone < TRIAL_RUNS_ALONE;
}

bool pacer_shares(const Pacer *pacer) {
    if (pacer->elapsed < shared_trial || pacer->shared > short_run) return true;
    return !tries_alone(pacer) && pacer->shared < pacer->alone;
}

static double least(double so_far, double seconds) {
    return so_far > 0 && so_far < seconds ? so_far : seconds;
}

void pacer_record(Pacer *pacer, double seconds) {
    if (pacer->elapsed < shared_trial) {
        pacer->shared = least(pacer->shared, seconds);
    } else if (tries_alone(pacer)) {
        pacer->alone = least(pacer->alone, seconds);
        pacer->runs_alone++;
    }
    pacer->elapsed += seconds;
    if (pacer->elapsed >= between_trials) *pacer = (Pacer){0};
}
