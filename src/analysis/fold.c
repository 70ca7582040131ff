#include "analysis/fold.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/numbers.h"

typedef struct {
    const Job *job;
    const char *stage;
    size_t count;
    Task *compute, *gather;
    void *context;
    atomic_size_t next;
    size_t gathered;
    bool failed;
    pthread_mutex_t lock;
    pthread_cond_t turn;
} Fold;

/* A failure too waits for its turn, so only the lowest one is ever reported. */
static bool take_turns(void *context, size_t lane, int worker) {
    (void)lane;
    Fold *fold = context;
    for (size_t index; (index = atomic_fetch_add(&fold->next, 1)) < fold->count;) {
        bool succeeded = (worker || job_progress(fold->job, fold->stage, index, fold->count)) &&
                         fold->compute(fold->context, index, worker);
        pthread_mutex_lock(&fold->lock);
        while (fold->gathered != index && !fold->failed)
            pthread_cond_wait(&fold->turn, &fold->lock);
        bool too_late = fold->failed;
        if (!too_late) {
            succeeded = succeeded && fold->gather(fold->context, index, worker);
            fold->failed = !succeeded;
            fold->gathered++;
        }
        pthread_cond_broadcast(&fold->turn);
        pthread_mutex_unlock(&fold->lock);
        if (too_late || !succeeded) return too_late;
    }
    return true;
}

bool job_fold(const Job *job, const char *stage, size_t count, Task *compute, Task *gather,
              void *context) {
    Fold fold = {job,
                 stage,
                 count,
                 compute,
                 gather,
                 context,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .turn = PTHREAD_COND_INITIALIZER};
    bool succeeded =
        pool_for(job->pool, MIN(count, (size_t)pool_size(job->pool)), take_turns, &fold);
    pthread_cond_destroy(&fold.turn);
    pthread_mutex_destroy(&fold.lock);
    return succeeded && job_progress(job, stage, count, count);
}
