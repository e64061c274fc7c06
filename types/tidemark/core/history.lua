---@meta

---@class core.History
---@field LEAST_RUNS integer  a series that has values in fewer runs is not judged
local history = {}

---Returns a number that changes whenever the files behind a run's results do, or are copied.
---@param dir string
---@return integer
function history.stamp(dir) end

---@class core.SummaryTexts  which only Lua reads
---@field head string
---@field facts string
---@field point fun(point: integer): string
---@field metric fun(series: integer): string  the series 0 is the time of a trial
---@field hosts fun(shared: integer): string  sorted, with commas between them

---Returns the summary of a run. Unranked values stay out. A point without metrics has the time of
---its trials that passed.
---@param samples SampleTable  whose groups are its points
---@param texts core.SummaryTexts
---@return string bytes
function history.summarize(samples, texts) end

---Returns the two texts that a summary was made with, or nothing if it is damaged or has another
---format.
---@param bytes string
---@return string? head, string? facts
function history.open(bytes) end

---@return core.Collection
function history.collection() end

---@class core.Collection  the medians of many runs, by series
local Collection = {}

---Adds a run, which must be older than all that were added before it. `resolve` is asked once about
---each point and metric, and gives their series and the factor that converts values to its unit.
---@param bytes string  a summary that `open` has taken
---@param run integer  from 1, oldest first
---@param recipe integer  equal for runs whose points are the same if their texts are
---@param site integer  equal for runs whose hosts are the same if their names are
---@param resolve fun(point: string, metric: string): integer, number
function Collection:add(bytes, run, recipe, site, resolve) end

---@param series integer
---@return integer first_run, integer last_run, integer runs  that have a value
function Collection:extent(series) end

---@return number[] medians  of all values of each series
function Collection:medians() end

---@class core.HistoryChange  csrc/history/changes.h explains the fields
---@field kind "step"|"drift"|"outlier"|"suspect"|"host"
---@field series integer
---@field run integer
---@field previous_run? integer  the last before `run` in which the series has a value
---@field before number
---@field after number
---@field low? number
---@field high? number
---@field origin number
---@field latest number
---@field hosts? string  of `run`, with commas, if the series has also run on others
---@field are_hosts_new? boolean  the series ran on that set of hosts in no other run
---@field host? string
---@field was_sound? boolean
---@field is_sound? boolean

---@param series { direction: integer, earlier_level?: number }[]  1 if higher is better, -1, or 0
---@param threshold number
---@return core.HistoryChange[]
function Collection:find(series, threshold) end
