/* Threads that share out a loop. */
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/arena.h"

enum { MAX_THREADS = 256 };

typedef struct Pool Pool;

/* One turn of a loop. `worker` is below pool_size(), and 0 on the thread that started the loop. */
typedef bool Task(void *context, size_t index, int worker);

/* `threads` counts the caller; 0 means one for each CPU that the process may use. */
bool pool_create(Arena *arena, int threads, Pool **pool) MUST_CHECK;

/* A NULL pool is the calling thread alone. */
int pool_size(const Pool *pool);

/* Runs the task for every index below `count`, starting them in order. On failure the error is
 * that of the lowest failed index, whatever the thread count. A task must not use the pool. */
bool pool_for(Pool *pool, size_t count, Task *task, void *context) MUST_CHECK;

/* Work in phases, each of which needs all of those before it done. */
typedef struct {
    size_t first, end;
    size_t (*count_shares)(void *context, size_t phase); /* at most pool_size() */
    bool (*run_share)(void *context, size_t phase, size_t share, int worker);
    void *context;
} Phases;

/* Share n of every phase is worker n's, so that data stays in one core's cache; another takes it
 * only if that worker is late. Errors and tasks are as in pool_for. */
bool pool_run_phases(Pool *pool, const Phases *phases) MUST_CHECK;

#endif
