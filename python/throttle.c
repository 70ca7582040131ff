#include "throttle.h"

#include <time.h>

#define INTERVAL_SECONDS 0.1

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool forward_progress(void *context, const char *stage, size_t done, size_t total) {
    TareThrottle *throttle = context;
    if (seconds_now() < throttle->due) return true;
    if (!throttle->inner.progress(throttle->inner.context, stage, done, total)) return false;
    throttle->due = seconds_now() + INTERVAL_SECONDS;
    return true;
}

static void forward_warning(void *context, const char *message) {
    const TareThrottle *throttle = context;
    throttle->inner.warning(throttle->inner.context, message);
}

TareMonitor tare_throttled(TareThrottle *throttle) {
    return (TareMonitor){forward_progress, forward_warning, throttle};
}
