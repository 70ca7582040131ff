#include "base/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numbers.h"

void job_warn(const Job *job, const char *format, ...) {
    if (!job->monitor.warning) return;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    job->monitor.warning(job->monitor.context, message);
}

bool job_progress(const Job *job, const char *stage, size_t done, size_t total) {
    const TareMonitor *monitor = &job->monitor;
    return !monitor->progress || monitor->progress(monitor->context, stage, done, total) ||
           FAIL(TARE_CANCELLED, "stopped while %s", stage);
}

bool job_fit_memory(Arena *arena, Job *job, size_t bytes_each) {
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit limit;
    if (getrlimit(RLIMIT_RSS, &limit) == 0) memory = MIN(memory, limit.rlim_cur);
    size_t threads = MAX(memory / 2 / MAX(bytes_each, 1), 1);
    return threads >= (size_t)pool_size(job->pool) || pool_create(arena, (int)threads, &job->pool);
}

bool job_confirm(TareMonitor monitor) {
    return job_progress(&(Job){.monitor = monitor}, "writing", 1, 1);
}

typedef struct {
    const Job *job;
    const char *stage;
    size_t count;
    Task *task;
    void *context;
} WatchedLoop;

static bool watched_turn(void *context, size_t index, int worker) {
    const WatchedLoop *loop = context;
    if (worker == 0) TRY(job_progress(loop->job, loop->stage, index, loop->count));
    return loop->task(loop->context, index, worker);
}

bool job_for(const Job *job, const char *stage, size_t count, Task *task, void *context) {
    WatchedLoop loop = {job, stage, count, task, context};
    return pool_for(job->pool, count, watched_turn, &loop) &&
           job_progress(job, stage, count, count);
}
