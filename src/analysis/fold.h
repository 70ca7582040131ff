/* A loop whose results are gathered in order, so that sums do not depend on the thread count. */
#ifndef ANALYSIS_FOLD_H
#define ANALYSIS_FOLD_H

#include "base/job.h"

/* Runs `compute` for each index on any thread, and then `gather` with the same index and worker.
 * Gathering is done by one thread at a time, and by rising index. */
bool job_fold(const Job *job, const char *stage, size_t count, Task *compute, Task *gather,
              void *context) MUST_CHECK;

#endif
