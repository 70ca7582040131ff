/* A long piece of work: its threads, and the caller who watches it. */
#ifndef BASE_JOB_H
#define BASE_JOB_H

#include "base/pool.h"

typedef struct {
    Pool *pool;
    TareMonitor monitor;
} Job;

/* Only the thread that called the library may use these. */
void job_warn(const Job *job, const char *format, ...) PRINTF_LIKE(2);

/* Fails if the caller cancels. */
bool job_progress(const Job *job, const char *stage, size_t done, size_t total) MUST_CHECK;

/* Where each thread will hold this many bytes, leaves the job only as many as fit in half of the
 * machine's memory, or of `ulimit -m`. A smaller pool lives in the arena. */
bool job_fit_memory(Arena *arena, Job *job, size_t bytes_each) MUST_CHECK;

/* The caller's last chance to cancel, before a file replaces an old one. */
bool job_confirm(TareMonitor monitor) MUST_CHECK;

/* pool_for, with progress. */
bool job_for(const Job *job, const char *stage, size_t count, Task *task, void *context) MUST_CHECK;

#endif
