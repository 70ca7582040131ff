/* The C source that `export` writes, and its account of it. */
#ifndef REPORT_FIRMWARE_H
#define REPORT_FIRMWARE_H

#include "base/file.h"
#include "check/micro_arena.h"
#include "report/report.h"

typedef struct {
    const char *path;
    const char *name, *macro; /* prefixes: as given, and in capitals */
    const Graph *graph;
    Bytes model;
    MicroArena arena;
    const Operator **kinds; /* one operator of each kind that needs registering */
    size_t kind_count;
    size_t resource_count;
    size_t test_count;
    Bytes tests; /* for each test, its inputs and then its outputs, with nothing between them */
} Firmware;

typedef struct {
    char text[64];
} MethodName;

/* The method of MicroMutableOpResolver that registers the operator; empty if there is none. */
MethodName registration_method(const Operator *op);

bool write_firmware(const Firmware *firmware, OutputFile *output) MUST_CHECK;

extern const Renderers firmware_renderers;

#endif
