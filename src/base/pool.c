#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

/* Waking a sleeper takes longer than many loops do, so an idle worker polls for a while first. */
enum { POLLS_BEFORE_SLEEP = 1 << 14, POLLS_PER_YIELD = 1 << 8, LOOP_OPEN = 1 << 30 };

typedef struct {
    Pool *pool;
    pthread_t thread;
    int number;
} Worker;

struct Pool {
    int size;
    Worker *workers;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_uint generation; /* counts loops */
    atomic_int sleepers;
    atomic_bool closing;
    /* LOOP_OPEN plus the workers inside the loop. The caller waits only for those that entered, so
     * a worker that the system has not scheduled delays nothing. */
    _Alignas(64) atomic_uint attendance;
    Task *task;
    void *context;
    size_t count;
    _Alignas(64) atomic_size_t next;
    size_t failed_index;
    Error error;
};

static void relax(unsigned polls) {
    if (polls % POLLS_PER_YIELD == 0) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void take_turns(Pool *pool, int worker) {
    for (size_t index; (index = pool->next++) < pool->count;) {
        if (pool->task(pool->context, index, worker)) continue;
        pool->next = pool->count;
        pthread_mutex_lock(&pool->lock);
        if (index < pool->failed_index) {
            pool->failed_index = index;
            pool->error = *last_error();
        }
        pthread_mutex_unlock(&pool->lock);
    }
}

static void await_generation(Pool *pool, unsigned seen) {
    for (unsigned polls = 1; polls < POLLS_BEFORE_SLEEP; polls++) {
        if (pool->generation != seen) return;
        relax(polls);
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (pool->generation == seen)
        pthread_cond_wait(&pool->wake, &pool->lock);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->lock);
}

static void start_generation(Pool *pool) {
    pool->generation++;
    if (!pool->sleepers) return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static bool enter_loop(Pool *pool) {
    unsigned state = pool->attendance;
    while (state & LOOP_OPEN)
        if (atomic_compare_exchange_weak(&pool->attendance, &state, state + 1)) return true;
    return false;
}

static void *serve(void *argument) {
    Worker *worker = argument;
    Pool *pool = worker->pool;
    for (unsigned seen = 0;;) {
        await_generation(pool, seen);
        seen = pool->generation;
        if (pool->closing) return NULL;
        if (!enter_loop(pool)) continue;
        take_turns(pool, worker->number);
        pool->attendance--;
    }
}

static void close_pool(void *resource) {
    Pool *pool = resource;
    pool->closing = true;
    start_generation(pool);
    for (int i = 1; i < pool->size; i++)
        pthread_join(pool->workers[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
}

static int usable_cpus(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

bool pool_create(Arena *arena, int threads, Pool **created) {
    REQUIRE(threads >= 0 && threads <= MAX_THREADS,
            "%d threads: give 1 to %d, or 0 for one on each CPU", threads, MAX_THREADS);
    if (threads == 0) threads = usable_cpus();
    threads = CLAMP(threads, 1, MAX_THREADS);
    Pool *pool;
    TRY(ALLOCATE(arena, pool, 1) && ALLOCATE(arena, pool->workers, threads));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    TRY(arena_defer(arena, close_pool, pool));
    for (pool->size = 1; pool->size < threads; pool->size++) {
        Worker *worker = &pool->workers[pool->size];
        *worker = (Worker){.pool = pool, .number = pool->size};
        int problem = pthread_create(&worker->thread, NULL, serve, worker);
        if (problem) return FAIL(TARE_NO_MEMORY, "cannot start a thread: %s", strerror(problem));
    }
    *created = pool;
    return true;
}

int pool_size(const Pool *pool) {
    return pool ? pool->size : 1;
}

bool pool_for(Pool *pool, size_t count, Task *task, void *context) {
    if (pool_size(pool) == 1 || count <= 1) {
        for (size_t index = 0; index < count; index++)
            TRY(task(context, index, 0));
        return true;
    }
    pool->task = task;
    pool->context = context;
    pool->count = pool->failed_index = count;
    pool->next = 0;
    pool->attendance = LOOP_OPEN;
    start_generation(pool);
    take_turns(pool, 0);
    pool->attendance -= LOOP_OPEN;
    for (unsigned polls = 1; pool->attendance; polls++)
        relax(polls);
    if (pool->failed_index == count) return true;
    *last_error() = pool->error;
    return false;
}
