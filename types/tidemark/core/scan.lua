---@meta

---@class core.Regex
local Regex = {}

---@return integer
function Regex:groups() end

---@return table<integer, string> names  of the groups that have one, by their numbers
function Regex:names() end

---@alias core.Notation "default"|"plain"|"si"|"binary"|"duration"|"decimal_point"|"decimal_comma"

---@class core.Probe
---@field regex core.Regex
---@field group? integer  has the number; by default the first, or with no group the whole match
---@field notation? core.Notation  by default "default", which reads what has only one meaning
---@field reduce "first"|"last"|"min"|"max"|"mean"|"median"|"sum"|"count"|"all"
---@field skip_each? integer  how many matches to skip in each source
---@field skip? integer  how many of the others to skip first

---@class core.Source
---@field path string
---@field name string  stands for the path in what is found
---@field offset? integer
---@field size? integer  no more bytes than this are read

---@class core.Quote
---@field text string
---@field path string
---@field line? integer

---@class core.BadMatch: core.Quote
---@field is_fragment? true  the match took only a part of this number

---@class core.Conversion: core.Quote
---@field is_duration? true  otherwise it has a prefix, such as "k"

---@class core.Suffix: core.Quote  the word after a number, with any space before it; may be empty
---@field is_spelled boolean  the pattern matches only with this word there

---The last three fields are about the matches that the result depends on.
---@class core.Finding
---@field count integer  matching lines, after those that are skipped
---@field sources integer  how many had a matching line, skipped or not
---@field value? number  absent for `all`, with `bad`, and without a match (except for `count`)
---@field values? number[]  for `all`
---@field bad? core.BadMatch  a match that the result depends on, but that is not a number
---@field doubtful? core.Quote  a text of which the match may have taken only a part
---@field converted? core.Conversion  a number whose value is not that of its digits
---@field suffixes? core.Suffix[]  the first 32 different ones; absent if all are empty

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
---A line is matched without its terminal escapes, unless the pattern expects them.
---@param sources (string|core.Source)[]
---@param probes core.Probe[]
---@return core.Finding[]? findings, string? message, string? code
---@return integer? culprit  the index of the probe whose pattern exceeded a limit
function scan.numbers(sources, probes) end

---Reads the whole text as a finite decimal number, the same in every locale.
---@param text string
---@param notation? core.Notation  by default "plain"
---@return number?
function scan.number(text, notation) end

---Removes terminal escapes, such as colours.
---@param text string
---@return string
function scan.without_escapes(text) end

---Opens a program's output, in memory that grows only with the longest line. Use `<close>`.
---@param path string
---@param filter? core.Regex  sees each line as `read` would give it
---@param size? integer  no more bytes than this are read
---@return core.Log? log, string? message, string? code
function scan.log(path, filter, size) end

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
