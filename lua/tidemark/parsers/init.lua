-- Parsers are found by module name, `tidemark.parsers.NAME`, so another rock can add one.
local log = require "tidemark.parsers.common.log"
local optional = require "tidemark.util.optional"
local problem = require "tidemark.util.problem"
local reports = require "tidemark.parsers.common.report"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local BUILT_IN = "dcgm fio gpu_burn gromacs hpcc hpcg hpl imb ior iperf3 lammps loadgen nccl"
  .. " nixlbench nvbandwidth osu perftest stream ucx"

---@class ParseOptions
---@field model? string  the model whose target a LoadGen accuracy file must reach
---@field division? string  "closed" by default; "open" has no target

---A parser that reads each file by itself has `filter` and `parse`. One whose files belong together
---has `read` in their place.
---@class Parser
---@field reads string  such as "the output of STREAM", for the message about a wrong file
---@field file? string  a glob in the attempt's folder, to read by default instead of stdout
---@field incidental? string[]  parts of a key that are left out unless they vary
---@field filter? string  a PCRE2 pattern for the lines that `parse` is given
---@field has_long_lines? boolean  otherwise only the start of a very long line is read
---@field options? string[]  the names of the options that it takes
---@field object_to? fun(options: ParseOptions): string?  what is wrong with their values
---@field parse? fun(report: Report, lines: Line[]): boolean  whether the file is of its kind
---@field read? fun(report: Report, paths: string[], options: ParseOptions)

---@return string[] names  of the built-in parsers
function M.names()
  return text.split(BUILT_IN, " ")
end

---@param name string
---@return Parser? parser, string? message
function M.get(name)
  if type(name) == "string" and name:find("^[%w_-]+$") then
    local parser = optional("tidemark.parsers." .. name)
    if type(parser) == "table" and parser.reads then
      return parser
    end
  end
  return nil, ("unknown parser '%s'; %s"):format(name, text.suggest(name, M.names()))
end

---@param name string  of a parser that exists
---@param options table
---@return string? objection
function M.object_to(name, options)
  local parser = assert(M.get(name))
  for option, value in tables.sorted_pairs(options) do
    if not tables.set(parser.options or {})[option] then
      return ("the parser %s takes no '%s'"):format(name, option)
    elseif type(value) ~= "string" then
      return ("'%s' must be text"):format(option)
    end
  end
  return parser.object_to and parser.object_to(options)
end

local function read_each(parser, report, paths)
  for _, path in ipairs(paths) do
    local lines = log.read(report, path, parser.filter)
    if lines and not parser.parse(report, lines) then
      report:refuse_kind()
    end
  end
end

---Anything wrong with the files gives a failed result. Only a bad name or option raises.
---@param name string
---@param paths string[]
---@param options? ParseOptions
---@param base? string  a folder to leave out of the names in messages
---@return Parsed
function M.read(name, paths, options, base)
  local parser, message = M.get(name)
  if not parser then
    problem.usage("%s", message)
  end
  ---@cast parser Parser
  local objection = M.object_to(name, options or {})
  problem.check(not objection, objection, "EUSAGE")
  local report = reports.new(parser, #paths, base)
  if #paths == 0 then
    report:refuse("there is no file to read")
  elseif parser.read then
    parser.read(report, paths, options or {})
  else
    read_each(parser, report, paths)
  end
  return report:finish()
end

local function are_paths(value)
  return tables.is_list(value)
    and not tables.any(value, function(item)
      return type(item) ~= "string"
    end)
end

---This is `tm.parse`. A benchmark that failed gives a result, but a file of the wrong kind raises.
---@param name string
---@param files string|string[]
---@param options? ParseOptions
---@return Parsed
function M.public(name, files, options)
  local paths = type(files) == "string" and { files } or files
  if not are_paths(paths) then
    problem.usage('give a path or a list of paths, as in tm.parse("nccl", "slurm-812.out")')
  elseif options ~= nil and type(options) ~= "table" then
    problem.usage('options are a table, such as { model = "resnet50" }')
  end
  local parsed = M.read(name, paths --[[@as table]], options)
  if parsed.is_unreadable then
    problem.raise("EINVAL", parsed.message)
  end
  return parsed
end

return M
