/* The statistics of one sample, as a Summary has them. */
#ifndef TIDEMARK_SAMPLES_SUMMARY_H
#define TIDEMARK_SAMPLES_SUMMARY_H

#include "samples/table.h"

/* Sets the figures in the table on top of the stack. Its list `outliers` is filled in place. */
void summary_set_figures(lua_State *L, const SampleTable *table, const TableSample *sample);

#endif
