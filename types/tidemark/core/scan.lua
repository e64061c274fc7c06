---@meta

---@class core.Regex
local Regex = {}

---@return integer
function Regex:groups() end

---@class core.Probe
---@field regex core.Regex  its first group is the number; with no group, the whole match
---@field reduce "first"|"last"|"min"|"max"|"mean"|"median"|"sum"|"count"|"all"
---@field skip? integer  how many matches to skip first

---@class core.BadMatch
---@field text string
---@field path string
---@field line integer
---@field is_fragment? true  the match took only a part of this number

---@class core.Finding
---@field count integer  matching lines, after `skip`
---@field value? number  absent for `all`, with `bad`, and without a match (except for `count`)
---@field values? number[]  for `all`
---@field bad? core.BadMatch  a match that the result depends on, but that is not a number

---@class core.LogLine
---@field text string  valid UTF-8, without its end, NULs, colours, byte order mark or rank prefix
---@field number integer
---@field rank? integer  from the prefix that srun or mpirun gave it
---@field is_cut boolean  the file stops within its last word, which may be incomplete

---@class core.Log
local Log = {}

---Returns the next line that passes the filter, or nil without a message at the end of the file.
---@return core.LogLine? line, string? message, string? code
function Log:read() end

---@class core.Scan
local scan = {}

---@param pattern string  PCRE2
---@return core.Regex? regex, string? message, integer? column
function scan.compile(pattern) end

---Reads the files once, in order, as one stream of lines, and takes each line's first match.
---Memory is constant, except for the numbers that `median` and `all` have to keep.
---@param paths string[]
---@param probes core.Probe[]
---@return core.Finding[]? findings, string? message, string? code
---@return integer? culprit  the index of the probe whose pattern exceeded a limit
function scan.numbers(paths, probes) end

---Reads the whole text as a finite decimal number, the same in every locale.
---@param text string
---@return number?
function scan.number(text) end

---Opens a program's output, in memory that grows only with the longest line. Use `<close>`.
---@param path string
---@param filter? core.Regex  sees each line as `read` would give it
---@return core.Log? log, string? message, string? code
function scan.log(path, filter) end

---Splits a table's header into titles. A title ends at a tab or at two spaces.
---@param header string
---@return string[]
function scan.titles(header) end

---Returns a row's words by the names of their columns. A word that is a number becomes one.
---@param names string[]
---@param text string
---@return table<string, number|string>? cells  nil unless there is exactly one word for each name
function scan.row(names, text) end

---Splits a line of a key-value block at its first separator, and trims both sides.
---@param text string
---@param separator string  one character
---@return string? key, number|string|nil value  a number if the text is one
function scan.pair(text, separator) end
