/* The options that run and bench share. */
#ifndef CLI_ENGINE_OPTIONS_H
#define CLI_ENGINE_OPTIONS_H

#include "call.h"
#include "tare/engine.h"

extern const Option engine_options[];

TareEngineOptions read_engine_options(Call *call);

#endif
