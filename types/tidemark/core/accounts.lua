---@meta

---@alias core.DumpColumn
---| "job" | "tres" | "seconds" | "elapsed" | "start" | "end" | "state"
---| "partition" | "qos" | "account" | "user" | "limit"

---@class core.DumpLayout
---@field delimiter string
---@field width integer  at most 256
---@field positions table<core.DumpColumn, integer>
---@field first_free? integer  the first column whose text may hold the delimiter or a line break
---@field last_free? integer  the last such column
---@field may_quote? boolean  cells may be in double quotes

---One run of a job on its nodes; a requeued job has several. An empty cell gives no field.
---@class core.JobRun
---@field tres string
---@field seconds integer
---@field line integer
---@field start? integer
---@field partition? string
---@field qos? string
---@field account? string
---@field user? string
---@field limit? string

---@class core.JobRunRate
---@field unit integer  from 1 to 8
---@field per_hour number
---@field least_seconds? number
---@field least_amount? number

---@class core.JobRunPrice
---@field columns core.DumpColumn[]  the price is reused for runs that are equal in these columns
---@field cpus number
---@field gpus? number
---@field gpu_type? integer
---@field reads_gpus? boolean
---@field rates? core.JobRunRate[]  at most 4; none if the price is not known

---@class core.TallyOptions
---@field from? number  seconds since 1970
---@field to? number  the first instant after the period
---@field decay? number  the rate at which usage decays, per second before `to`
---@field by (core.DumpColumn|"gpu_type")[]
---@field dates? integer[]  the times at which prices change; at most 1024
---@field on_header fun(line: string, number: integer): core.DumpLayout?  nil skips the line
---@field on_shape fun(run: core.JobRun): core.JobRunPrice?, string?  a price, or why the row is bad
---@field on_damage fun(line: integer, message: string)

---@class core.Sum
---@field key string  for string.unpack: "z" for each column of `by`, and "i" for the GPU type
---@field jobs integer
---@field unpriced integer  the count of runs without a price
---@field reads_gpus boolean
---@field gpus? number  a job that ran several times counts once
---@field cpu_seconds number
---@field gpu_seconds? number
---@field cost table<integer, number>  by unit

---@class core.Accounts
---@field format string  for sacct's --format: the columns that serve every kind of report
---@field titles table<core.DumpColumn, string>  as sacct spells them
local accounts = {}

---Reads the header of a dump. Both results are nil for a line that may come before the header.
---@param line string
---@return core.DumpLayout? layout, string? message
function accounts.layout(line) end

---Adds up the jobs in a dump of sacct.
---@param path string
---@param options core.TallyOptions
---@return { groups: core.Sum[], running: integer, is_ended: boolean }? outcome
---@return string? message, string? code
function accounts.tally(path, options) end

---Sets TZ for this process and its children.
---@param name string
---@return boolean? ok, string? message
function accounts.use_time_zone(name) end
