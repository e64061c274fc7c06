---@meta

---The table of samples. csrc/samples/table.h describes its columns, and results/samples.lua adds
---the methods that make Lua tables of them. Trials, values, series, points, groups and samples are
---each named by their row, counted from 1.
---@class core.Samples
---@field methods core.SampleTable
local samples = {}

---@class core.SampleColumns

---@class core.SampleGroups

---@param trials TrialResult[]
---@param has_values fun(trial: TrialResult): any
---@param series Metric[]  gets one metric of each series
---@return core.SampleColumns
function samples.fill(trials, has_values, series) end

---@param columns core.SampleColumns
---@param group_of? (integer|false)[]  for each trial, which false leaves out; by default its point
---@return core.SampleGroups
function samples.group(columns, group_of) end

---@class core.SampleTable
---@field columns core.SampleColumns
---@field groups core.SampleGroups
local SampleTable = {}

---@alias core.SampleSizes table<"trials"|"values"|"series"|"points"|"groups"|"samples", integer>

---@return core.SampleSizes
function SampleTable:sizes() end

---@param trial integer
---@return integer shared, integer point, integer id
---@return number? seconds, string? dir, string? job
---@return integer repetition, integer peak_memory_bytes
---@return integer first_value, integer last_value
function SampleTable:trial_row(trial) end

---@param value integer
---@return number number, integer series, integer trial
function SampleTable:value_row(value) end

---@param point integer
---@return string id
---@return integer shared  of its first trial
---@return string? params  as JSON, unless that item of `shared` has them
function SampleTable:point_row(point) end

---@param series integer
---@return string name
---@return string key  equal for equal keys, in every table; "" if it has none
---@return integer identity  in one table, equal for the same name, unit and key
---@return string? unit
function SampleTable:series_row(series) end

---@param series integer  that came from a journal
---@return string json  of a Metric
function SampleTable:series_json(series) end

---@param group integer
---@return integer first_sample, integer last_sample
---@return boolean is_unranked  only unranked trials have values; otherwise theirs are in no sample
function SampleTable:group_row(group) end

---@param sample integer
---@return integer series  of its first value
---@return integer group, integer n
---@return integer required  a series with the last `required` of its values, or else its own
---@return boolean is_hidden
function SampleTable:sample_row(sample) end

---@param group integer
---@return integer[] trials
function SampleTable:trials_of(group) end

---Writes the id of each trial of a group, and its place in `shared`, to the start of two lists.
---@param group integer
---@param ids integer[]
---@param shared integer[]
---@return integer count
function SampleTable:ids_of(group, ids, shared) end

---@param sample integer
---@return number[] values
---@return integer[] trials  one for each value
function SampleTable:values(sample) end

---@param group? integer  by default all trials are counted
---@param counts? table  is filled in place of a new table
---@return table<string, integer> counts  by status
---@return integer expected_failures, integer unranked, integer with_values, integer all
function SampleTable:tally(group, counts) end

---@return integer[] counts  how many trials each item of `shared` stands for
function SampleTable:shared_counts() end

---Sets `name unit n median mean stddev min max ci ci_method`, and fills the list `outliers`.
---@param sample integer
---@param summary table
---@return integer? required  a series with the last `required` of its values
function SampleTable:set_figures(sample, summary) end

---Lays the samples out as rows: one for each group, and in it for each key that is shown.
---@param is_shown? boolean[]  by series; by default those that are not hidden
---@return (integer|false)[] row, boolean[] is_shown  both by sample
---@return integer[] group  by row
---@return (integer|false)[] keyed  by row, a sample that has its key
function SampleTable:rows(is_shown) end

---Reads a run's journals and plan, and takes the routine trials out. csrc/samples/replay.h says
---which those are. A method returns nothing if it meets damage, a line of 256 MiB, a nesting of 100
---levels or anything else that it is not sure of.
---@class core.RunReader
local RunReader = {}

---@param most_trials integer
---@param is_priced boolean
---@return core.RunReader
function samples.reader(most_trials, is_priced) end

---@param journal file*  at its start
---@param length number  bytes of it that count
---@return integer? last  the number of its last line, counted through all journals
function RunReader:read(journal, length) end

---Decides which trials are routine, after the last journal.
---@return integer submissions  that had only routine trials, and whose lines are not kept
function RunReader:settle() end

---Returns the next line that the State has to apply, without the routine trials in its list.
---@param journal file*
---@param after integer  the number of a line
---@param last integer  as `read` returned it
---@return integer? number, string line
---@return integer routine  how many were left out
function RunReader:kept_line(journal, after, last) end

---@return string[] forms  of the routine verdicts and usages: their JSON, with set values in place
---of the trial, the job, the seconds, the peak memory and the metrics
function RunReader:events() end

---@param json string  of plan.json
---@return string? outline  the same with only the first point of each kind
function RunReader:plan(json) end

---Points of one kind differ only in `id`, `params` and `digest`.
---@param place integer  in the plan
---@return string? id, integer kind, string params
function RunReader:point(place) end

---@param after integer  an id, or 0
---@return integer? id  of the next routine trial
---@return integer point, integer kind, string submission, integer element, integer position
---@return string? after  the build or warm-up that it needs
function RunReader:next_trial(after) end

---@class core.FillOptions
---@field run string
---@field others table<integer, TrialResult>  the trials that are not routine, by id
---@field prices table<integer, integer>  by id; trials share their fields only if these agree
---@field shared TrialResult[]  is filled
---@field metrics table<integer, Metric>  gets a metric for each series of the others
---@field has_values fun(trial: TrialResult): any
---@field result_of fun(...: integer): TrialResult  of id, point, repetition, verdict, usage, price
---@field metric_of fun(json: string): Metric

---@param options core.FillOptions
---@return core.SampleColumns
function RunReader:fill(options) end

function RunReader:close() end
