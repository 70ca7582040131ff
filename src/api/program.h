/* A model made ready to run as TareEngineOptions ask: what engines, runs and benchmarks share. */
#ifndef API_PROGRAM_H
#define API_PROGRAM_H

#include "engine/engine.h"
#include "tare/engine.h"

typedef struct {
    Graph *graph;
    Plan *plan;
    Port *inputs;
    Port *outputs; /* the graph's, then the kept tensors; no two have one name */
    size_t input_count, output_count;
} Program;

/* Chooses the graph and resizes its inputs, which the caller may then resize again. */
bool program_open(Arena *arena, const TareModel *model, const TareEngineOptions *options,
                  Program *program) MUST_CHECK;

/* The pool is needed only during the call. */
bool program_plan(Program *program, const TareEngineOptions *options, Pool *pool) MUST_CHECK;

/* `kind` is "input" or "output", for the error that lists the names. */
bool find_port(const Port *ports, size_t count, const char *kind, const char *name,
               size_t *index) MUST_CHECK;

/* False if the runner has nothing to say. */
bool describe_notice(const Runner *runner, char message[MESSAGE_SIZE]);

#endif
