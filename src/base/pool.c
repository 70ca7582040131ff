#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

/* Waking a sleeper takes longer than many loops do, so an idle worker polls for a while first. */
enum { POLLS_BEFORE_SLEEP = 1 << 14, POLLS_PER_YIELD = 1 << 8, LOOP_OPEN = 1 << 30 };

enum { POLLS_BEFORE_TAKING_OVER = 1 << 7 };

typedef struct {
    Pool *pool;
    pthread_t thread;
    int number;
    /* For this worker's share, 1 + the last phase taken and done. Phases are numbered through the
     * pool's life. They are apart because only the second is polled. */
    _Alignas(64) atomic_size_t taken;
    _Alignas(64) atomic_size_t done;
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
    size_t phases_run;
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

static void record_failure(Pool *pool, size_t index) {
    pthread_mutex_lock(&pool->lock);
    if (index < pool->failed_index) {
        pool->failed_index = index;
        pool->error = *last_error();
    }
    pthread_mutex_unlock(&pool->lock);
}

static void take_turns(Pool *pool, int worker) {
    for (size_t index; (index = pool->next++) < pool->count;) {
        if (pool->task(pool->context, index, worker)) continue;
        pool->next = pool->count;
        record_failure(pool, index);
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

typedef struct {
    Pool *pool;
    Phases phases;
    size_t first_number;
    atomic_size_t end; /* comes early if a share fails */
} Team;

static size_t number_of(const Team *team, size_t phase) {
    return team->first_number + phase - team->phases.first + 1;
}

static void take_share(Team *team, size_t phase, size_t share, int worker) {
    Worker *owner = &team->pool->workers[share];
    size_t number = number_of(team, phase), before = owner->taken;
    if (before >= number || !atomic_compare_exchange_strong(&owner->taken, &before, number)) return;
    if (!team->phases.run_share(team->phases.context, phase, share, worker)) {
        team->end = phase + 1;
        record_failure(team->pool, share);
    }
    atomic_store_explicit(&owner->done, number, memory_order_release);
}

/* Every member goes through all phases, so any one of them can finish the work alone. */
static bool join_team(void *context, size_t turn, int worker) {
    (void)turn;
    Team *team = context;
    for (size_t phase = team->phases.first; phase < team->end; phase++) {
        size_t shares = team->phases.count_shares(team->phases.context, phase);
        if ((size_t)worker < shares) take_share(team, phase, (size_t)worker, worker);
        unsigned polls = 1;
        for (size_t share = 0; share < shares; share++) {
            for (; team->pool->workers[share].done < number_of(team, phase); polls++) {
                if (polls >= POLLS_BEFORE_TAKING_OVER) take_share(team, phase, share, worker);
                relax(polls);
            }
        }
    }
    return true;
}

bool pool_run_phases(Pool *pool, const Phases *phases) {
    size_t phase = phases->first;
    for (size_t shares; phase < phases->end; phase++) {
        if ((shares = phases->count_shares(phases->context, phase)) > 1) break;
        TRY(!shares || phases->run_share(phases->context, phase, 0, 0));
    }
    if (phase == phases->end) return true;
    Team team = {pool, *phases, pool->phases_run, phases->end};
    team.phases.first = phase;
    pool->phases_run += phases->end - phase;
    return pool_for(pool, (size_t)pool->size, join_team, &team);
}
