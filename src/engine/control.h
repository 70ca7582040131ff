/* Loops, branches and resource variables: the operators that no step can run, because they reach
 * beyond their own graph. Inside the engine only. */
#ifndef ENGINE_CONTROL_H
#define ENGINE_CONTROL_H

#include "engine/engine.h"

/* The plans of all graphs that one graph calls, directly or not. */
typedef struct ControlPlan ControlPlan;

/* Their runners, and the resource variables that they share. */
typedef struct Control Control;

bool op_is_control(const Operator *op);

/* Gives NULL for a graph without such operators, and for one that is itself called. */
bool control_plan(Arena *arena, const Graph *graph, const PlanOptions *options,
                  const ControlPlan **plan) MUST_CHECK;

/* A NULL plan gives a NULL control, which the next two functions take. */
bool control_create(Arena *arena, const ControlPlan *plan, Pool *pool,
                    Control **control) MUST_CHECK;
void control_reset(Control *control);
const Operator *control_notice(const Control *control, Notice notice);

/* Runs an operator of `graph`, whose tensors are in `runner`. The observer, which may be NULL, sees
 * each operator of the called graphs. */
bool control_run(Control *control, const Graph *graph, const Operator *op, const Runner *runner,
                 const Observer *observer) MUST_CHECK;

#endif
