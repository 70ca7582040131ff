/* The options of every command that takes samples. */
#ifndef CLI_SAMPLE_OPTIONS_H
#define CLI_SAMPLE_OPTIONS_H

#include "call.h"
#include "tare/samples.h"

extern const Option sample_options[];

/* Stores NULL without --data. A bad value fails the call, and the status may still be TARE_OK. */
TareStatus call_samples(Call *call, TareSamples **samples);

#endif
