/* What every part of the library shares: statuses, element types and progress reports. */
#ifndef TARE_BASE_H
#define TARE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TARE_API extern "C" __attribute__((visibility("default")))
#else
#define TARE_API __attribute__((visibility("default")))
#endif

#define TARE_MAX_RANK 8

/* After any status but TARE_OK, a function has stored nothing that the caller must free. */
typedef enum {
    TARE_OK,
    TARE_INVALID,     /* a bad argument, or a malformed model or sample */
    TARE_UNSUPPORTED, /* well-formed, but past what tare does or past a documented limit */
    TARE_IO,          /* a file could not be read or written */
    TARE_NO_MEMORY,
    TARE_REFUSED,   /* the model fails what was asked of it */
    TARE_CANCELLED, /* a progress callback returned false */
} TareStatus;

/* The values are those of the .tflite format. */
typedef enum {
    TARE_FLOAT32,
    TARE_FLOAT16,
    TARE_INT32,
    TARE_UINT8,
    TARE_INT64,
    TARE_STRING,
    TARE_BOOL,
    TARE_INT16,
    TARE_COMPLEX64,
    TARE_INT8,
    TARE_FLOAT64,
    TARE_COMPLEX128,
    TARE_UINT64,
    TARE_RESOURCE,
    TARE_VARIANT,
    TARE_UINT32,
    TARE_UINT16,
    TARE_INT4,
    TARE_BFLOAT16,
    TARE_INT2,
    TARE_UINT4,
    TARE_FLOAT8_E4M3FN,
    TARE_FLOAT8_E5M2,
    TARE_TYPE_COUNT,
} TareType;

/* Either callback may be NULL. Both are called on the thread that called the library. */
typedef struct {
    /* Returns false to stop the work, which then ends with TARE_CANCELLED. */
    bool (*progress)(void *context, const char *stage, size_t done, size_t total);
    void (*warning)(void *context, const char *message);
    void *context;
} TareMonitor;

/* Why this thread's last failed call failed. Valid until its next call into the library. */
TARE_API const char *tare_error_message(void);

/* "float32", "int8" and so on. */
TARE_API const char *tare_type_name(TareType type);

TARE_API const char *tare_version(void);

#endif
