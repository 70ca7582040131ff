/* The only C in the binding. Every call back into Python must win the GIL, which takes milliseconds
 * while other threads are busy, so progress is passed on only now and then. */
#ifndef PYTHON_THROTTLE_H
#define PYTHON_THROTTLE_H

#include "tare/tare.h"

typedef struct {
    TareMonitor inner;
    double due; /* in seconds */
} TareThrottle;

/* A monitor that forwards to `throttle->inner`, both of whose callbacks must be set. */
TARE_API TareMonitor tare_throttled(TareThrottle *throttle);

#endif
